#include "onmt/ops/cpu/cpu_kernels.h"
#include "onmt/train/terms/consistency_term.h"
#include "tests/support/models.h"
#include "tests/support/plain_transformer.h"
#include "tests/support/stand_in.h"

namespace onmt::testing {
namespace {

Tensor kl_divergence(const Tensor& log_p, const Tensor& log_q) {
  return (log_p.exp() * (log_p - log_q)).sum();
}

// The losses as their papers give them, R-Drop's halved.
Tensor published_loss(ConsistencyMethod method, const Tensor& log_p, const Tensor& log_q,
                      const Tensor& labels) {
  const auto smoothed = [&](const Tensor& log_probs) {
    return at::cross_entropy_loss(log_probs, labels, {}, at::Reduction::Sum, -100, 0.1);
  };
  if (method == ConsistencyMethod::simcut) return smoothed(log_p) + 3 * kl_divergence(log_p, log_q);
  const Tensor both_ways = kl_divergence(log_p, log_q) + kl_divergence(log_q, log_p);
  return (smoothed(log_p) + smoothed(log_q) + 5 * both_ways / 2) / 2;
}

TEST(Consistency, TheShardedLossIsThePapersInValueAndGradient) {
  constexpr std::int64_t kTokens = 11;
  constexpr std::int64_t kWords = 37;
  at::manual_seed(1);
  const Tensor hidden = at::randn({2 * kTokens, 8});
  const Tensor weight = at::randn({kWords, 8});
  const Tensor labels = at::randint(kWords, {kTokens}, at::kLong);
  for (const ConsistencyMethod method : {ConsistencyMethod::rdrop, ConsistencyMethod::simcut}) {
    const Tensor plain_hidden = hidden.to(at::kDouble).requires_grad_();
    const Tensor plain_weight = weight.to(at::kDouble).requires_grad_();
    const std::vector<Tensor> copies = plain_hidden.mm(plain_weight.t()).log_softmax(1).chunk(2);
    const Tensor expected = published_loss(method, copies[0], copies[1], labels);
    (expected * 0.5).backward();

    const auto check = [&](const ops::Kernels& kernels) {
      const ops::Generator generator{.weight = {.values = weight, .outputs = kWords},
                                     .weight_gradient = at::zeros_like(weight)};
      const Transformer unused(spec_of(*small_config()));
      const PackedPairs no_pairs;
      const Objective objective{0.1F, 0.5F};
      const TermInputs inputs{kernels, unused, no_pairs, objective, at::zeros({})};
      const ConsistencyTerm term(ConsistencyOptions{method}.loss().value());
      const ops::Loss loss =
          ops::sharded_loss(kernels, hidden, labels, generator,
                            {0.1F, 0.5F, 8, false, [&](const auto& shard, const auto& rest) {
                               return term.on_logits(inputs, shard, rest);
                             }});
      const Tensor sums = loss.by_token.sum(0);
      const Tensor forward = kl_divergence(copies[0], copies[1]);
      EXPECT_TRUE(close(inputs.sum, method == ConsistencyMethod::simcut
                                        ? 3 * forward
                                        : 1.25 * (forward + kl_divergence(copies[1], copies[0]))));
      EXPECT_TRUE(close(sums[ops::Loss::kSmoothed] + inputs.sum, expected));
      EXPECT_TRUE(close(sums[ops::Loss::kPlain], -copies[0].gather(1, labels.unsqueeze(1)).sum()));
      EXPECT_TRUE(close(loss.gradient, plain_hidden.grad()));
      EXPECT_TRUE(close(generator.weight_gradient, plain_weight.grad()));
    };
    check(ops::Kernels());
    check(ops::CpuKernels());
  }
}

// The second copy's sentence as the textbook model takes it, without its first `skipped` tokens.
TokenIds second_copy_of(const PackedTokens& tokens, std::int64_t index, int skipped) {
  const auto offset = tokens.segments.offsets.begin() + tokens.segments.count() / 2 + index;
  TokenIds ids;
  for (int row = offset[0] + skipped; row < offset[1]; ++row)
    ids.push_back(tokens.cut[row].item<float>() > 0 ? -1 : tokens.ids[row].item<TokenId>());
  return ids;
}

TEST(Consistency, SimCutHasTheTextbookModelsGradients) {
  const Batch batch = random_pairs(4, 10, 3);
  const PackedPairs pairs = pack_pairs(batch, {}, 5, at::kCPU, SecondCopy{.cutoff = 0.3F});
  for (const char* architecture : {"biases_tied_gelu", "learned_window", "swish_embedding_norm"}) {
    Transformer model(spec_of(*small_config(architectures().at(architecture))));
    model.parameters().allocate_for_training(ops::make_backend(at::kCPU, at::kFloat));
    model.parameters().allocate_gradients();
    model.parameters().fill(lively_weights);

    const PlainTransformer plain(model);
    std::vector<Tensor> whole;
    std::vector<Tensor> cut;
    for (std::int64_t index = 0; index < std::ssize(batch); ++index) {
      whole.push_back(plain.log_probs(batch[index].src, batch[index].tgt));
      cut.push_back(plain.log_probs(second_copy_of(pairs.source, index, 0),
                                    second_copy_of(pairs.target, index, 1)));
    }
    const Tensor expected =
        published_loss(ConsistencyMethod::simcut, at::cat(whole), at::cat(cut), pairs.labels);
    expected.backward();

    const Tensor sums = TrainingLoss(model, {ConsistencyMethod::simcut})
                            .learn(ops::CpuKernels(), pairs, {}, {0.1F});
    EXPECT_TRUE(close(sums[0] + sums[-1], expected));
    for (const Parameter& parameter : model.parameters().all()) {
      EXPECT_TRUE(close(parameter.gradient, plain.weight(parameter.name).grad(), 2e-4))
          << parameter.name;
    }
  }
}

TEST(Consistency, SimCutCutsOneTokenInTwentyOfTheSecondViewAlone) {
  const PackedPairs pairs = pack_pairs(random_pairs(1000, 40, 1), {}, 5, at::kCPU,
                                       ConsistencyOptions{ConsistencyMethod::simcut}.second_copy());
  for (const PackedTokens* side : {&pairs.source, &pairs.target}) {
    const std::vector<Tensor> copies = side->cut.chunk(2);
    EXPECT_EQ(copies[0].sum().item<float>(), 0);
    EXPECT_NEAR(copies[1].mean().item<float>(), 0.05, 0.006);
  }
  EXPECT_EQ(pairs.target.cut.index({pairs.target.positions.eq(0)}).sum().item<float>(), 0);
}

Tensor change_by_update(OptionValues options, const std::vector<Batch>& batches,
                        at::Device device = at::kCPU) {
  options.merge(OptionValues{{"optim", "sgd"}, {"learning_rate", "0.5"}, {"layers", "1"}});
  Session session(options, device);
  const Tensor before = session.unpadded_weights();
  session.update(batches);
  return session.unpadded_weights() - before;
}

TEST(Consistency, RDropActsThroughDropoutAlone) {
  const Batch batch = random_pairs(6, 8, 1);
  OptionValues options{{"lambda_align", "0.3"}};
  const Tensor plain = change_by_update(options, {batch});
  options["consistency"] = "rdrop";
  EXPECT_TRUE(close(change_by_update(options, {batch}), plain));

  options["dropout"] = "0.3";
  const Tensor by_default = change_by_update(options, {batch});
  options["consistency_weight"] = "1";
  EXPECT_FALSE(close(change_by_update(options, {batch}), by_default, 0.05));
}

TEST(Consistency, NeitherPassesNorTheDeviceChangeTheUpdate) {
  const Batch all = random_pairs(8, 8, 1);
  for (const char* method : {"rdrop", "simcut"}) {
    const OptionValues options{{"consistency", method}, {"dropout", "0.2"}};
    const Tensor whole = change_by_update(options, {all});
    EXPECT_TRUE(close(
        change_by_update(options, {{all.begin(), all.begin() + 3}, {all.begin() + 3, all.end()}}),
        whole));
    EXPECT_TRUE(close(change_by_update(options, {all}, gpu_or_stand_in()), whole, 1e-3));
  }
}

// PaLM's z-loss, the square of each token's log-normaliser, as a term that reads the logits.
class ZLoss final : public LossTerm {
 public:
  const char* name() const override { return "z"; }

  Tensor on_logits(const TermInputs& inputs, const ops::LogitShard& shard,
                   const ops::ShardLoss& rest) const override {
    const Tensor log_sum = shard.logits.logsumexp(1, /*keepdim=*/true);
    const Tensor slope = 2 * log_sum * shard.logits.softmax(1);
    inputs.sum.add_(log_sum.square().sum());
    Tensor columns = rest(shard);
    shard.logits.add_(slope, inputs.objective.gradient_scale);
    return columns;
  }
};

TEST(LossTerms, OneThatReadsLogitsIsSummedApartAndGivesTheSlopeOfTheWholeLoss) {
  Transformer model(spec_of(*small_config()));
  model.parameters().allocate_for_training(ops::make_backend(at::kCPU, at::kFloat));
  model.parameters().allocate_gradients();
  model.parameters().fill(lively_weights);
  const PackedPairs pairs = pack_pairs(random_pairs(4, 10, 3), {}, 5, at::kCPU);
  const Tensor alone = TrainingLoss(model).learn(ops::CpuKernels(), pairs, {}, {});
  model.parameters().flat_gradient().zero_();

  TrainingLoss::Terms terms;
  terms.push_back(std::make_unique<ZLoss>());
  const TrainingLoss loss(model, std::move(terms));
  const auto learn = [&] { return loss.learn(ops::CpuKernels(), pairs, {}, {.shard_rows = 7}); };
  const Tensor sums = learn();
  EXPECT_TRUE(close(sums.narrow(0, 0, ops::Loss::kColumns), alone));

  // Raising every logit by b leaves the cross-entropy alone, and makes the term sum (log Z + b)^2.
  const ops::Generator generator = model.generator();
  const Tensor slope = generator.bias_gradient.sum();
  generator.bias.add_(1);
  EXPECT_TRUE(close(learn()[-1] - sums[-1], slope + pairs.labels.size(0), 1e-3));
}

}  // namespace
}  // namespace onmt::testing
