// Input past the limits of docs/reference/errors.md, under a cap on memory and on processor time.
#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

#ifdef ONMT_SANITIZED
constexpr bool kSanitized = true;  // Its shadow memory and quarantine would count.
#else
constexpr bool kSanitized = false;
#endif

// 400 MB, which is more than the cap leaves.
const std::string kHugeLine = "yes 'the dog' | tr '\\n' ' ' | head -c 400000000";

class Limits : public Programs {
 protected:
  Outcome run_capped(const std::string& command) const {
    if (kSanitized) return run(command);
    static const int kilobytes = kilobytes_to_start() + 250'000;
    return run(fmt::format("ulimit -t 20 -d {}; {}", kilobytes, command));
  }

 private:
  // The libraries' own data counts against the cap, and CUDA's have hundreds of megabytes.
  int kilobytes_to_start() const {
    constexpr int kStep = 100'000;
    for (int kilobytes = kStep; kilobytes <= 30 * kStep; kilobytes += kStep) {
      if (run(fmt::format("ulimit -d {}; onmt_train -version", kilobytes)).status == 0)
        return kilobytes;
    }
    throw std::runtime_error("onmt_train does not start under any cap");
  }
};

TEST_F(Limits, AConfigPastOneIsRefused) {
  std::string aliases = "a0: &a0 [x, x]\n";
  for (int level = 1; level < 30; ++level) {
    aliases += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}]\n", level, level - 1);
  }
  write("aliases.yaml", aliases);
  write("deep.yaml", "data: " + std::string(100'000, '['));
  write("loop.yaml", "extends: loop.yaml\n");
  const std::string command = "onmt_train -config ";
  EXPECT_THAT(run_capped(command + "aliases.yaml"), Refuses({"aliases.yaml:", "aliases expanded"}));
  EXPECT_THAT(run_capped(command + "deep.yaml"), Refuses({"deep.yaml:1: ", "32 levels"}));
  EXPECT_THAT(run_capped(command + "loop.yaml"), Refuses({"loop.yaml"}));
  EXPECT_THAT(run_capped(command + "<(yes 'seed: 1' | gzip -1)"), Refuses({"over the limit"}));
}

TEST_F(Limits, ACheckpointHeaderPastOneIsRefused) {
  const auto with_size = [](std::uint64_t size, const std::string& header) {
    return std::string(reinterpret_cast<const char*>(&size), sizeof(size)) + header;
  };
  write("long.safetensors", with_size(1'000'000'000, "{"));
  std::filesystem::resize_file(folder_ / "long.safetensors", 1'000'000'008);
  const std::string deep = R"({"a":)" + std::string(20'000'000, '[');
  write("deep.safetensors", with_size(deep.size(), deep));
  for (const std::string name : {"long.safetensors", "deep.safetensors"}) {
    EXPECT_THAT(run_capped("onmt_translate -src probe.en -model " + name),
                Refuses({name + ": ", "over the limit"}));
  }
}

TEST_F(Limits, AHugeLineIsRefusedOrVerbatimTranslatedInPart) {
  const std::string command = fmt::format(
      "{{ {}; echo; head -1 probe.en; }} | onmt_translate -model plain.pt -src - -output - {}",
      kHugeLine, kSubwords);
  EXPECT_THAT(run_capped(command), Refuses({"standard input:1: the line is over 1 MiB"}));
  const Outcome outcome = run_capped(command + " -verbatim");
  EXPECT_THAT(outcome, Says({"standard input:1: the line is over 1 MiB", "the first 4096"}));
  EXPECT_THAT(split_lines(outcome.output), ElementsAre(Not(IsEmpty()), lines("plain.beam5.de")[0]));
}

TEST_F(Limits, AHugeLineCostsTrainingOnePair) {
  write("batch.de", bytes("batch.de") + "Hund\n");
  std::filesystem::resize_file(folder_ / "batch.en", 400'000'000);
  EXPECT_THAT(run_capped("onmt_train -config run.yaml -train_steps 0 -single_pass"),
              Says({"batch.en:17: ", "read 17 = kept 16 + dropped 1 (a line over 1 MiB: 1)"}));
}

TEST_F(Limits, TenTimesTheLinesTakeNoMoreMemory) {
  if (kSanitized) GTEST_SKIP() << "the sanitizer holds freed memory back";
  const auto peaks = [&](int lines) {
    for (const char* side : {"en", "de"}) {
      succeed(fmt::format(R"sh(yes "$(<probe.{0})" | head -{1} >batch.{0})sh", side, lines));
    }
    const std::string score = "onmt_translate -model plain.pt -src batch.en -tgt batch.de";
    return std::pair(train("-overwrite -bucket_size 1000").peak_resident_bytes,
                     succeed(score + " -score_only" + kSubwords).peak_resident_bytes);
  };
  // Training checks a sample of the corpus, which grows up to this size.
  const auto [training, scoring] = peaks(10'000);
  const auto [more_training, more_scoring] = peaks(100'000);
  EXPECT_LT(more_training, training + 5'000'000);
  EXPECT_LT(more_scoring, scoring + 20'000'000);
}

}  // namespace
}  // namespace onmt::testing
