#include "onmt/train/updater.h"
#include "onmt/translate/scheduler.h"
#include "tests/support/models.h"
#include "tests/support/stand_in.h"

namespace onmt::testing {
namespace {

const OptionValues kSgdWithDropout{
    {"optim", "sgd"}, {"learning_rate", "0.5"}, {"dropout", "0.2"}, {"attention_dropout", "0.1"}};

OptionValues with(OptionValues options, OptionValues more) {
  options.merge(more);
  return options;
}

TEST(Update, AccumulationEqualsOneLargeBatch) {
  const Batch all = random_pairs(24, 10, 1);
  for (const char* normalization : {"tokens", "sents"}) {
    Session whole(with(kSgdWithDropout, {{"normalization", normalization}}));
    Session parts(with(kSgdWithDropout, {{"normalization", normalization}}));
    const Tensor before = whole.weights();
    EXPECT_NEAR(whole.update({all}),
                parts.update({{all.begin(), all.begin() + 3}, {all.begin() + 3, all.end()}}), 1e-5);
    EXPECT_TRUE(close(parts.weights() - before, whole.weights() - before));
  }
}

TEST(Update, OptimisersFollowTheirFormulas) {
  for (const std::string method : {"sgd", "adam", "adamw"}) {
    const double decay = method == "adamw" ? 0.1 : 0;
    Session session(
        {{"optim", method}, {"weight_decay", std::to_string(decay)}, {"max_grad_norm", "0.5"}});
    Parameters& parameters = session.learner->model().parameters();
    Optimizer optimizer(session.config->optimizer, parameters, *session.learner->backend().kernels);
    Tensor weights = session.weights().to(at::kDouble);
    Tensor mean = at::zeros_like(weights);
    Tensor square = at::zeros_like(weights);
    for (int step = 1; step <= 4; ++step) {
      Tensor gradient = at::randn_like(weights) * 0.001 * step * step;  // Clipped from step 2 on.
      parameters.flat_gradient().copy_(gradient * 1024);
      optimizer.step(0.01, optimizer.gradient_norm().item<double>(), 1024, step);

      gradient *= std::min(1.0, 0.5 / gradient.norm().item<double>());
      mean = 0.9 * mean + 0.1 * gradient;
      square = 0.999 * square + 0.001 * gradient.square();
      const Tensor adam =
          mean / (1 - std::pow(0.9, step)) / ((square / (1 - std::pow(0.999, step))).sqrt() + 1e-8);
      weights = weights * (1 - 0.01 * decay) - 0.01 * (method == "sgd" ? gradient : adam);
      EXPECT_TRUE(close(session.weights(), weights, 1e-6)) << method << step;
    }
  }
}

TEST(Update, SchedulesHaveTheirPublishedValues) {
  OptimizerOptions options{.learning_rate = 2, .decay_method = Decay::noam, .warmup_steps = 8000};
  EXPECT_NEAR(options.rate_at(8000, 512), 9.88e-4, 1e-6);
  EXPECT_NEAR(options.rate_at(4000, 512), 9.88e-4 / 2, 1e-6);
  EXPECT_NEAR(options.rate_at(72000, 512), 9.88e-4 / 3, 1e-6);
  options.decay_method = Decay::noamwd;
  EXPECT_NEAR(options.rate_at(72000, 512), 9.88e-4 / 3 / 8, 1e-7);
  options.decay_method = Decay::rsqrt;
  EXPECT_DOUBLE_EQ(options.rate_at(1, 512), 2 / std::sqrt(8000));
  EXPECT_DOUBLE_EQ(options.rate_at(10000, 512), 0.02);
  options.decay_method = Decay::none;
  EXPECT_EQ(options.rate_at(49999, 512), 2);
  EXPECT_EQ(options.rate_at(50000, 512), 1);
  EXPECT_EQ(options.rate_at(60000, 512), 0.5);
}

TEST(Update, TheMovingAverageFollowsItsFormulaAndSwapsBackExactly) {
  Session session(OptionValues{{"average_decay", "0.7"}});
  Tensor average;
  for (int step = 1; step <= 5; ++step) {
    session.update({random_pairs(4, 6, step)});
    const double share = std::max(0.7, 9.0 / (step + 10));
    average = step == 1 ? session.weights() : (1 - share) * average + share * session.weights();
  }
  const Tensor raw = session.weights();
  session.learner->with_final_weights(
      [&] { EXPECT_TRUE(close(session.weights(), average, 1e-6)); });
  EXPECT_TRUE(session.weights().equal(raw));
}

TEST(Update, AModelLearnsToReverseInEachPrecision) {
  const auto task = [](int count, std::uint64_t seed) {
    Batch batch = random_pairs(count, 5, seed, 12);
    for (Pair& pair : batch) pair = {pair.src, {pair.src.rbegin(), pair.src.rend()}};
    return batch;
  };
  for (const char* precision : {"fp32", "fp16", "bf16"}) {
    Session session({{"model_dtype", precision},
                     {"hidden_size", "32"},
                     {"decay_method", "noam"},
                     {"warmup_steps", "60"},
                     {"learning_rate", "0.4"},
                     {"adam_beta2", "0.98"}});
    for (int step = 1; step <= 400; ++step) session.update({task(48, step)});

    const Batch unseen = task(100, 1000);
    std::vector<Request> requests;
    for (const Pair& pair : unseen) requests.push_back({pair.src});
    const auto results =
        search_with(session.ensemble(), {{.beam_size = 1}, {}, kVocabulary}, requests, 50);
    int right = 0;
    for (std::size_t index = 0; index < unseen.size(); ++index)
      right += results[index][0].tokens == unseen[index].tgt;
    EXPECT_GE(right, 90) << precision;
  }
}

TEST(Update, Fp16LowersItsScaleOnOverflowAndRaisesItLater) {
  Session session(OptionValues{{"model_dtype", "fp16"}});
  const Tensor before = session.weights();
  session.state.loss_scale = 0x1p40;
  session.update({random_pairs(4, 6, 1)});
  EXPECT_TRUE(session.weights().equal(before));
  EXPECT_EQ(session.state, (TrainingState{.step = 1, .seed = 1, .loss_scale = 0x1p39}));

  session.state.loss_scale = 128;
  session.state.steps_at_this_scale = 1999;
  session.update({random_pairs(4, 6, 1)});
  EXPECT_FALSE(session.weights().equal(before));
  EXPECT_EQ(session.state.loss_scale, 256);
}

TEST(Update, ANonFiniteUpdateIsSkippedAndAStreakStopsTheRun) {
  Session session({});
  const Tensor poisoned = session.parameters().all().front().master[5];
  const Batch clean{{{6, 7}, {8}}};
  const Batch touching{{{5, 7}, {8}}};
  poisoned.fill_(NAN);
  const Tensor before = session.weights().nan_to_num();
  session.update({touching});
  EXPECT_TRUE(session.weights().nan_to_num().equal(before));
  EXPECT_TRUE(std::isfinite(session.update({clean})));
  for (int step = 1; step < 10; ++step) session.update({touching});
  EXPECT_EQ(session.state.optimizer_steps, 1);
  EXPECT_THROW(session.update({touching}), Diverged);
}

TEST(Update, MergedBatchesTakeFewerPassesToTheSameResult) {
  const std::vector<Batch> batches{random_pairs(20, 20, 1), random_pairs(50, 8, 2),
                                   random_pairs(25, 15, 3)};
  const OptionValues options{{"optim", "sgd"}, {"accum_count", "3"}};
  Session apart(options, stand_in_device());
  Session merged(with(options, {{"merge_batches", "true"}}), stand_in_device());
  const Tensor before = apart.weights();
  const auto operators = [&](Session& session) {
    stand_in_counts() = {};
    session.update(batches);
    return stand_in_counts().operators;
  };
  EXPECT_LT(operators(merged), operators(apart) * 3 / 4);
  EXPECT_TRUE(close(merged.weights() - before, apart.weights() - before, 1e-4));
  EXPECT_GT(merged.planner->plan().activations, 2 * apart.planner->plan().activations);
}

}  // namespace
}  // namespace onmt::testing
