// Times the kernels on a GPU at full size, in bf16, and writes tables in Markdown.
#include <ATen/ATen.h>
#include <c10/core/InferenceMode.h>
#include <fmt/format.h>

#include <numeric>

#include "bench/kernels/stopwatch.h"
#include "onmt/base/atomic_file.h"
#include "onmt/base/random.h"
#include "onmt/commands/commands.h"
#include "onmt/commands/process.h"
#include "onmt/device/transfer.h"
#include "onmt/options/config.h"
#include "onmt/train/trainer.h"
#include "onmt/translate/ensemble/ensemble.h"
#include "onmt/translate/running_batch.h"

namespace onmt::bench {
namespace {

constexpr TokenId kVocabulary = 32'000;
constexpr std::int64_t kBatchTokens = 16'384;
constexpr std::int64_t kTypicalLength = 28;

TokenIds random_sentence(std::int64_t length, RandomStream& random) {
  TokenIds ids(length);
  for (TokenId& id : ids) id = static_cast<TokenId>(4 + random.below(kVocabulary - 4));
  return ids;
}

// Transformer Base or Big, as config/ has them, with random weights.
struct Model {
  Model(std::int64_t width, const ops::Backend& backend) {
    config.options.assign({{"layers", "6"},
                           {"hidden_size", std::to_string(width)},
                           {"heads", std::to_string(width / 64)},
                           {"transformer_ff", std::to_string(4 * width)},
                           {"position_encoding", "true"},
                           {"share_embeddings", "true"},
                           {"share_decoder_embeddings", "true"},
                           {"dropout", "0.3"},
                           {"attention_dropout", "0.1"},
                           {"optim", "adam"},
                           {"learning_rate", "0.0001"},
                           {"average_decay", "0.0005"}});
    Problems problems;
    config.model.resolve(config.options, problems);
    problems.throw_errors();
    learner.emplace(config.learning(), model_spec(config, kVocabulary, kVocabulary), SpecialIds{},
                    backend);
    learner->set_weights(random_weights({.param_init_glorot = true}, 1));
  }

  TrainConfig config;
  std::optional<Learner> learner;
};

// `work` does the job in `title` so many `times`.
std::string profile(const char* title, int times, const std::function<void()>& work) {
  const double whole = milliseconds_of(work) / times;
  std::string rows;
  double busy = 0;
  for (const auto& [name, calls, milliseconds] : kernel_times(work)) {
    busy += milliseconds / times;
    rows += fmt::format("| `{}` | {:.3g} | {:.3f} | {:.1f}% |\n", name, 1.0 * calls / times,
                        milliseconds / times, 100 * milliseconds / times / whole);
  }
  return fmt::format(
      "{} takes {:.2f} ms. Its kernels add up to {:.2f} ms.\n\n"
      "| Kernel | Calls | ms | Share |\n|---|---|---|---|\n{}\n",
      title, whole, busy, rows);
}

std::string profile_update(const ops::Backend& backend) {
  Model big(1024, backend);
  Learner& learner = *big.learner;
  RandomStream random(1);
  Batch batch(kBatchTokens / kTypicalLength);
  for (Pair& pair : batch) {
    pair = {random_sentence(kTypicalLength, random), random_sentence(kTypicalLength - 1, random),
            random.next()};
  }
  return profile("An update of Big, two batches of 585 pairs of 28 + 28 tokens,", 1, [&] {
    learner.begin_update();
    for (int micro_batch = 0; micro_batch < 2; ++micro_batch) {
      learner.learn(*backend.kernels, {batch}, learner.options().mode_at(1, 1),
                    {.smoothing = 0.1F, .gradient_scale = 0.5F / kBatchTokens});
    }
    learner.outcome().cpu();
    learner.apply(1, 1, {.step = 1, .optimizer_steps = 1});
  });
}

std::string profile_decoding(const ops::Backend& backend) {
  constexpr std::int64_t kSentences = 512;
  constexpr int kStepsAtOnce = 4;
  Model base(512, backend);
  const Ensemble ensemble{backend, {&base.learner->model()}};
  // No sentence ends while it is timed, which is for its first 28 steps.
  const auto rules = std::make_shared<SearchRules>(
      SearchOptions{.beam_size = 4, .min_length = 40, .max_length = 40}, SpecialIds{}, kVocabulary);
  RunningBatch batch(ensemble, {{BatchType::sents, kSentences}, kSentences, 16'000'000'000});
  RandomStream random(1);
  while (batch.size() < kSentences) {
    Job job{{random_sentence(kTypicalLength, random)}, rules, {}, [](const JobResult&) {}};
    TORCH_CHECK(batch.add(job), "the batch is full");
  }
  return profile("A step of Base, 512 sentences at beam 4,", kStepsAtOnce,
                 [&] { batch.step(Job().lane()); });
}

// Forward, and forward with backward, for one layer of Big with dropout.
std::string time_attention(const ops::Backend& backend, Fusion kernel, std::int64_t length) {
  if (!backend.fusions.has(kernel)) return "off | off";
  const ops::Backend alone = backend.with({kernel});
  const ops::Heads heads{16, 16, 64};
  const std::vector<TokenIds> sentences(kBatchTokens / length, TokenIds(length));
  const ops::Segments segments = pack_sentences(sentences, backend.device).segments;
  std::vector<std::int32_t> keys(segments.offsets.back());
  std::iota(keys.begin(), keys.end(), 0);
  const ops::Attention attention{
      .heads = heads,
      .queries = &segments,
      .keys = &segments,
      .dropout = {.rate = 0.1F, .row_keys = upload(keys, backend.device)}};
  const auto operands = [&] {
    const std::vector<Tensor> parts = at::randn({std::ssize(keys), 3 * heads.query * heads.width},
                                                at::dtype(backend.dtype).device(backend.device))
                                          .chunk(3, 1);
    return ops::QueryKeyValue{parts[0], parts[1], parts[2]};
  };
  const ops::QueryKeyValue inputs = operands();
  const ops::QueryKeyValue gradients = operands();

  constexpr int kLayers = 10;
  const auto time = [&](bool with_backward) {
    const double all = milliseconds_of([&] {
      for (int layer = 0; layer < kLayers; ++layer) {
        const ops::Attended attended = alone.kernels->attend(inputs, attention);
        if (with_backward)
          alone.kernels->attend_backward(attended.output, inputs, attended, attention, gradients);
      }
    });
    return all / kLayers;
  };
  return fmt::format("{:.3f} | {:.3f}", time(false), time(true));
}

std::string compare_attention(const ops::Backend& backend) {
  std::string text =
      "Milliseconds for 16,384 tokens, in 16 heads of 64.\n\n"
      "| Tokens a sentence | Ours, forward | With backward | Flash, forward | With backward |\n"
      "|---|---|---|---|---|\n";
  for (const std::int64_t length : {28, 48, 64, 128, 256}) {
    text += fmt::format("| {} | {} | {} |\n", length,
                        time_attention(backend, Fusion::attention, length),
                        time_attention(backend, Fusion::flash_attention, length));
  }
  return text;
}

void measure(Arguments arguments) {
  enum class Work { profile, attention };
  Work work = Work::profile;
  std::string output = "-";
  DeviceOptions options;
  OptionSet declared;
  declared("work", work, one_of<Work>({{"profile", Work::profile}, {"attention", Work::attention}}),
           "Each kernel's time in an update and a decoding step, or our attention beside Flash.");
  declared("output", output, "Where the tables go.");
  options.describe(declared);
  auto config = load_flags("kernel_bench", "Times the GPU's kernels.", declared, arguments);
  if (config.reply) return write_file("-", *config.reply);
  config.problems.report();

  const c10::InferenceMode without_autograd;
  const at::Device device = options.wanted(0);
  take_device(device, at::kBFloat16, options);
  const ops::Backend backend = ops::make_backend(device, at::kBFloat16, options);
  if (work == Work::attention) return write_file(output, compare_attention(backend));
  const std::string update = profile_update(backend);
  write_file(output, update + profile_decoding(backend));
}

}  // namespace
}  // namespace onmt::bench

int main(int argc, char** argv) { return onmt::run_program(onmt::bench::measure, argc, argv); }
