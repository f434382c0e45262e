#include "onmt/ops/cuda/cuda_kernels.h"
#include "onmt/translate/scheduler.h"
#include "tests/support/cuda_imitations.h"
#include "tests/support/models.h"
#include "tests/support/stand_in.h"

namespace onmt::testing {
namespace {

// Heads of 8, the narrowest that the fused kernels take.
OptionValues fusable(OptionValues options) {
  options.merge(OptionValues{
      {"hidden_size", "32"}, {"optim", "sgd"}, {"learning_rate", "0.5"}, {"batch_size", "160"}});
  return options;
}

// The change that two updates make to the weights.
Tensor training_on(at::Device device, const OptionValues& options) {
  Session session(fusable(options), device);
  session.state.loss_scale = 64;
  const Tensor before = session.weights();
  for (int step = 1; step <= 2; ++step)
    session.update({random_pairs(4, 9, step), random_pairs(3, 5, 10 + step)});
  return session.weights() - before;
}

TEST(Gpu, TrainsEveryArchitectureAsTheCpuDoes) {
  for (auto [name, options] : architectures()) {
    SCOPED_TRACE(name);
    options.merge(OptionValues{{"lambda_align", "0.1"}, {"average_decay", "0.1"}});
    const Tensor expected = training_on(at::kCPU, options);
    EXPECT_TRUE(close(training_on(gpu_or_stand_in(), options), expected, 1e-3));
    options["model_dtype"] = "fp16";
    EXPECT_TRUE(close(training_on(gpu_or_stand_in(), options), expected, 0.05));
  }
}

TEST(Gpu, TrainsLoraAsTheCpuDoes) {
  OptionValues options{{"lora_layers", "[linear_query, linear_values, w_2]"},
                       {"lora_embedding", "true"},
                       {"share_decoder_embeddings", "true"}};
  const Tensor expected = training_on(at::kCPU, options);
  EXPECT_TRUE(close(training_on(gpu_or_stand_in(), options), expected, 1e-3));
  options["model_dtype"] = "fp16";
  EXPECT_TRUE(close(training_on(gpu_or_stand_in(), options), expected, 0.05));
}

TEST(Gpu, RecomputationDrawsTheSameMasks) {
  for (const char* precision : {"fp32", "fp16"}) {
    OptionValues options{
        {"model_dtype", precision}, {"dropout", "0.3"}, {"attention_dropout", "0.3"}};
    const Tensor kept = training_on(gpu_or_stand_in(), options);
    options["use_ckpting"] = "[ffn, mha]";
    EXPECT_TRUE(close(training_on(gpu_or_stand_in(), options), kept, 0.01)) << precision;
  }
}

TEST(Gpu, EveryFusedKernelPassesItsCheck) {
  const c10::InferenceMode inference;
  for (const at::ScalarType type : {at::kFloat, at::kHalf, at::kBFloat16}) {
    const ops::Fusions offered = ops::Fusions::offered(type, 80);
    EXPECT_EQ(offered.checked_on(gpu_or_stand_in(), type), offered) << type;
  }
  EXPECT_FALSE(ops::Fusions::offered(at::kHalf, 75).flash_attention);
}

TEST(StandIn, AKernelThatLosesItsDropoutMaskIsNotUsed) {
  Imitation& backward = cuda_imitations().at("aten::_flash_attention_backward");
  const Imitation sound = backward;
  backward = [&](NamedArguments& arguments) {
    arguments["rng_state"] = arguments["rng_state"].toTensor() + 1;
    return sound(arguments);
  };
  ops::Fusions expected = ops::Fusions::offered(at::kBFloat16, 80);
  const ops::Fusions passed = expected.checked_on(stand_in_device(), at::kBFloat16);
  backward = sound;
  expected.flash_attention = false;
  EXPECT_EQ(passed, expected);
}

TEST(StandIn, FusedKernelsStayWithinThePlan) {
  for (const char* precision : {"fp32", "bf16"}) {
    Session session(
        fusable({{"model_dtype", precision}, {"dropout", "0.1"}, {"attention_dropout", "0.1"}}),
        stand_in_device());
    MemoryMeter& meter = memory_meter(stand_in_device());
    meter.reset_peak();
    for (const PassShape& shape : session.planner->training().workload().extremes())
      session.update({shape.example()});
    EXPECT_LE(meter.peak() - session.live_before, session.planner->plan().peak());
  }
}

// Transformer Big's layers and settings at a fraction of its width, which changes no count.
const OptionValues kLikeBig = fusable({{"layers", "6"},
                                       {"model_dtype", "bf16"},
                                       {"optim", "adam"},
                                       {"learning_rate", "0"},
                                       {"dropout", "0.3"},
                                       {"attention_dropout", "0.1"},
                                       {"share_embeddings", "true"},
                                       {"share_decoder_embeddings", "true"}});

TEST(StandIn, AnUpdateOfBigHasFewOperatorsAndOneHostRead) {
  Session session(kLikeBig, stand_in_device());
  stand_in_counts() = {};
  session.update({random_pairs(4, 9, 1)});
  EXPECT_EQ(stand_in_counts().host_reads, 1);
  EXPECT_LE(stand_in_counts().operators, 670);
}

TEST(StandIn, ADecodingStepOfBigHasFewOperatorsAndEveryFourthAHostRead) {
  Session session(kLikeBig, stand_in_device());
  const Markers markers;
  session.parameters().all().back().value[markers.end].fill_(-100);
  const auto counts_for = [&](int steps) {
    stand_in_counts() = {};
    search_all({session.learner->backend(), {&session.learner->model()}},
               {{.beam_size = 4, .max_length = steps}, markers, kVocabulary},
               std::vector<Request>(2, {{5, 6, 7}}), {{BatchType::sents, 2}});
    return stand_in_counts();
  };
  const StandInCounts shorter = counts_for(4);
  const StandInCounts longer = counts_for(12);
  EXPECT_EQ(longer.host_reads - shorter.host_reads, 2);
  EXPECT_LE((longer.operators - shorter.operators) / 8, 164);
}

TEST(StandIn, RefusesOperandsOnTheHost) {
  EXPECT_THROW(at::ones({2}).to(stand_in_device()).add(at::ones({2})), c10::Error);
}

}  // namespace
}  // namespace onmt::testing
