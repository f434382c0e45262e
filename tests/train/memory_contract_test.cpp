// The plan against the meter, and small versions of the five cases in docs/benchmarks.md.
#include "onmt/translate/scoring.h"
#include "tests/support/models.h"
#include "tests/support/refusal.h"
#include "tests/support/stand_in.h"

namespace onmt::testing {
namespace {

std::int64_t peak_of(Session& session, const std::function<void()>& work) {
  MemoryMeter& meter = memory_meter(session.learner->backend().device);
  meter.reset_peak();
  work();
  return meter.peak() - session.live_before;
}

std::int64_t peak_of(Session& session, const Batch& batch) {
  return peak_of(session, [&] { session.update({batch}); });
}

std::int64_t activations(const OptionValues& options, const MicroBatchShape& shape) {
  Session session(options);
  return peak_of(session, shape.example()) - session.planner->plan().resident();
}

void expect_plan_to_hold(const OptionValues& options, std::int64_t vocabulary, at::Device device) {
  Session session(options, device, kUnlimited, vocabulary);
  const MemoryPlan& plan = session.planner->plan();
  const Workload& workload = session.planner->training().workload();
  const std::int64_t worst = peak_of(session, plan.largest_micro_batch.example());
  EXPECT_LE(worst, plan.peak());
  EXPECT_LE(plan.peak(), worst * 1.1);
  // Shapes that the plan never rehearsed.
  for (const int length : {3, 11, 27}) {
    const Lengths lengths{length, length - 2};
    EXPECT_LE(peak_of(session, MicroBatchShape{workload.most_pairs(lengths), lengths}.example()),
              plan.peak());
  }
  EXPECT_LE(peak_of(session, random_pairs(workload.most_pairs({30, 30}), 30, 1)), plan.peak());
}

TEST(MemoryPlan, HoldsWithLoraWhichSavesTheGradientsAndMoments) {
  const OptionValues full{{"hidden_size", "96"},
                          {"model_dtype", "bf16"},
                          {"src_seq_length", "40"},
                          {"tgt_seq_length", "40"}};
  OptionValues adapted = full;
  adapted.merge(
      OptionValues{{"lora_layers", "[linear_query, linear_values, w_1]"}, {"lora_dropout", "0.1"}});
  const std::int64_t optimizer = Session(full).planner->plan().optimizer;
  EXPECT_LT(Session(adapted).planner->plan().optimizer, optimizer / 20);
  expect_plan_to_hold(adapted, 900, at::kCPU);
  adapted["lora_embedding"] = "true";
  expect_plan_to_hold(adapted, 900, at::kCPU);
}

TEST(MemoryPlan, HoldsWithinATenthOverWidthsDepthsVocabulariesLengthsAndPrecisions) {
  int index = 0;
  for (const char* precision : {"fp32", "bf16", "fp16"}) {
    for (const auto& [width, depth] : {std::pair{"16", "3"}, {"96", "1"}}) {
      for (const char* longest : {"40", "333"}) {
        const std::int64_t vocabulary = std::array{30, 900, 12000}[index++ % 3];
        SCOPED_TRACE(fmt::format("{} {}x{} {} {}", precision, width, depth, longest, vocabulary));
        expect_plan_to_hold({{"model_dtype", precision},
                             {"hidden_size", width},
                             {"layers", depth},
                             {"batch_size", "700"},
                             {"src_seq_length", longest},
                             {"tgt_seq_length", longest},
                             {"dropout", "0.1"},
                             {"attention_dropout", "0.1"}},
                            vocabulary, at::kCPU);
      }
    }
  }
}

TEST(MemoryPlan, HoldsForEveryArchitectureOnEveryDevice) {
  for (const at::Device device : {at::Device(at::kCPU), stand_in_device()}) {
    for (auto [name, options] : architectures()) {
      SCOPED_TRACE(name + " on " + device.str());
      options.merge(OptionValues{{"batch_size", "200"},
                                 {"dropout", "0.1"},
                                 {"attention_dropout", "0.1"},
                                 {"model_dtype", name.size() % 2 ? "bf16" : "fp32"},
                                 {"lambda_align", name == "grouped" ? "0.1" : "0"}});
      expect_plan_to_hold(options, kVocabulary, device);
    }
  }
}

TEST(MemoryPlan, AllocatesNothingAndSaysWhatToChange) {
  const auto config = small_config({{"hidden_size", "4096"}, {"layers", "24"}});
  const ops::Backend backend = ops::make_backend(at::kCPU, at::kFloat);
  MemoryMeter& meter = memory_meter(at::kCPU);
  const ScopedLimit nothing(meter, meter.live() + 1000);
  EXPECT_GT(Planner(config->learning(), config->data, config->validation, spec_of(*config), backend,
                    kUnlimited, {})
                .plan()
                .peak(),
            70'000'000'000);
  EXPECT_THAT(
      [&] {
        Planner(config->learning(), config->data, config->validation, spec_of(*config), backend,
                24'000'000'000, {});
      },
      IsRefused("24.0 GB", "lower hidden_size"));
}

const OptionValues kSgd{
    {"optim", "sgd"}, {"dropout", "0.2"}, {"attention_dropout", "0.2"}, {"layers", "4"}};

TEST(MemoryCap, SplitsAndRecomputesToTheSameResult) {
  Session roomy(kSgd);
  const Tensor before = roomy.weights();
  const MemoryPlan& whole = roomy.planner->plan();
  const std::int64_t limit = whole.resident() + whole.activations * 2 / 5;
  const std::vector<Batch> batches{random_pairs(16, 30, 1), random_pairs(170, 1, 2),
                                   MicroBatchShape{1, {512, 510}}.example()};
  roomy.update(batches);

  Session tight(kSgd, at::kCPU, limit);
  EXPECT_TRUE(tight.planner->plan().splits_batches && tight.planner->plan().recomputes_longest);
  EXPECT_EQ(tight.planner->plan().longest, whole.longest);
  const std::int64_t peak = peak_of(tight, [&] { tight.update(batches); });
  EXPECT_LE(peak, limit);
  EXPECT_GE(peak * 1.1, tight.planner->plan().peak());
  EXPECT_TRUE(close(tight.weights() - before, roomy.weights() - before, 1e-3));
}

TEST(MemoryCap, AnUpdateThatStillFailsIsRedoneOnce) {
  const std::vector<Batch> batches{random_pairs(2, 4, 1), random_pairs(16, 30, 2)};
  Session calm(kSgd);
  const Tensor before = calm.weights();
  const std::int64_t needed =
      peak_of(calm, [&] { calm.update(batches); }) - calm.planner->plan().resident();

  Session squeezed(kSgd);
  MemoryMeter& meter = memory_meter(at::kCPU);
  {
    const ScopedLimit another_process(meter, meter.live() + needed / 4);
    EXPECT_THROW(squeezed.planner->try_largest_micro_batches(*squeezed.learner),
                 c10::OutOfMemoryError);
    squeezed.update(batches);
  }
  EXPECT_EQ(squeezed.state, calm.state);
  EXPECT_TRUE(close(squeezed.weights() - before, calm.weights() - before, 1e-3));
}

TEST(MemoryCases, OneLongPairCostsWhatAFullBatchOfShortOnesDoes) {
  const OptionValues options{{"hidden_size", "128"},
                             {"transformer_ff", "512"},
                             {"heads", "8"},
                             {"batch_size", "1024"},
                             {"attention_dropout", "0.1"}};
  EXPECT_LE(activations(options, {1, {1000, 998}}), activations(options, {32, {32, 30}}) * 1.02);
}

TEST(MemoryCases, SixteenBitsNearlyHalveTheActivations) {
  const auto in = [](const char* precision) {
    return activations({{"model_dtype", precision},
                        {"hidden_size", "96"},
                        {"transformer_ff", "384"},
                        {"layers", "4"},
                        {"position_encoding_type", "Learned"},
                        {"dropout", "0.1"},
                        {"attention_dropout", "0.1"}},
                       {4, {128, 126}});
  };
  EXPECT_LE(in("bf16"), 0.55 * in("fp32"));
  EXPECT_EQ(in("bf16"), in("fp16"));
}

TEST(MemoryCases, FrozenPartsCostOnlyTheirWeights) {
  const auto frozen = [](const char* depth) {
    return OptionValues{{"layers", "-1"},
                        {"enc_layers", depth},
                        {"freeze_encoder", "true"},
                        {"freeze_word_vecs_enc", "true"}};
  };
  const Session shallow(frozen("1"));
  const Session deep(frozen("6"));
  EXPECT_GT(deep.planner->plan().weights, shallow.planner->plan().weights);
  EXPECT_EQ(deep.planner->plan().gradients, shallow.planner->plan().gradients);
  EXPECT_EQ(deep.planner->plan().optimizer, shallow.planner->plan().optimizer);
  EXPECT_EQ(activations(frozen("6"), {4, {100, 20}}), activations(frozen("1"), {4, {100, 20}}));
}

TEST(MemoryCases, NothingLeaksInAThousandRounds) {
  Session session({{"model_dtype", "bf16"}, {"layers", "1"}, {"dropout", "0.1"}});
  const Learner& learner = *session.learner;
  for (int round = 0; round < 1000; ++round) {
    const Batch batch = random_pairs(2, 1 + round % 7, round);
    session.update({batch});
    learner.evaluate(*learner.backend().kernels, batch);
    search_with(session.ensemble(), {{.beam_size = 2, .max_length = 2}, {}, kVocabulary},
                {{batch[0].src}}, 1);
    ASSERT_EQ(memory_meter(at::kCPU).live() - session.live_before,
              session.planner->plan().resident());
  }
}

TEST(MemoryCases, EachLayerAddsTheSame) {
  const auto at_depth = [](int depth) {
    Session session({{"layers", std::to_string(depth)}, {"attention_dropout", "0.1"}});
    return static_cast<double>(peak_of(session, MicroBatchShape{4, {128, 126}}.example()));
  };
  const double per_layer = at_depth(2) - at_depth(1);
  EXPECT_NEAR((at_depth(4) - at_depth(2)) / 2, per_layer, 0.01 * per_layer);
  EXPECT_NEAR((at_depth(8) - at_depth(4)) / 4, per_layer, 0.01 * per_layer);
}

TEST(MemoryCases, TenTimesTheInputLeavesThePeakAlone) {
  Session session({});
  const Ensemble ensemble{session.learner->backend(), {&session.learner->model()}};
  const SearchRules rules{{.beam_size = 2, .max_length = 4}, {}, kVocabulary};
  const auto peak_for = [&](std::int64_t lines) {
    const Batch pairs = MicroBatchShape{lines, {9, 9}}.example();
    const std::vector<Request> requests(lines, {pairs[0].src});
    return static_cast<double>(peak_of(session, [&] {
      Scheduler scheduler(ensemble, {{BatchType::sents, 32}});
      score_all(scheduler, std::make_shared<SearchRules>(rules), pairs);
      search_with(ensemble, rules, requests, 4);
    }));
  };
  EXPECT_NEAR(peak_for(640) / peak_for(64), 1, 0.02);
}

TEST(MemoryCases, LongInputsCostMemoryInProportionOnEveryDevice) {
  for (const at::Device device : {at::Device(at::kCPU), stand_in_device()}) {
    const auto for_length = [&](std::int64_t length) {
      Session session({{"attention_window", "16"},
                       {"layers", "1"},
                       {"use_ckpting", "[ffn, mha]"},
                       {"attention_dropout", "0.1"}},
                      device);
      return peak_of(session, MicroBatchShape{1, {length, 8}}.example());
    };
    EXPECT_LE(for_length(6000), 4 * for_length(1500));
  }
}

}  // namespace
}  // namespace onmt::testing
