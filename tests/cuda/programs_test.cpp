// The real programs, on the mock card.
#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

class OnTheMock : public Programs {
 protected:
  static constexpr const char* kTrain = "onmt_train -config run.yaml -device cuda -hidden_size 64 ";

  // Matches the report of a run that launched all of these kernels of ours.
  static ::testing::Matcher<std::string> Launched(const Lines& kernels) {
    std::vector<::testing::Matcher<std::string>> each;
    for (const std::string& kernel : kernels) {
      each.push_back(HasSubstr(fmt::format("4onmt3ops3gpu{}{}I", kernel.size(), kernel)));
    }
    return ::testing::AllOfArray(each);
  }
};

using EveryCardRuns = OnTheMock;

TEST_F(EveryCardRuns, TheBigRecipeAtFullSize) {
  const auto news = reference_data("news");
  if (!news) GTEST_SKIP() << "ONMT_TEST_DATA is not set";
  succeed(
      fmt::format("rm data && mkdir -p data/wmt && for l in en de; do ln -s '{0}'/earlier.$l "
                  "data/wmt/train.$l; "
                  "head -600 '{0}'/newstest2016.$l >data/wmt/valid.$l; "
                  "head -600 '{0}'/newstest2014.$l >data/wmt/test.$l; done",
                  *news));
  const std::string train = "ONMT_MOCK_REPORT=trained onmt_train -config config/big.yaml -resume ";
  const auto is_quiet =
      ::testing::Field(&Outcome::log, AllOf(Not(HasSubstr("not used")), Not(HasSubstr("Slow path")),
                                            Not(HasSubstr("out of memory"))));

  EXPECT_THAT(run(train + "-train_steps 20 -report_every 5"),
              AllOf(Says({"Kernels checked", "BLEU"}), is_quiet));
  EXPECT_THAT(bytes("trained"), Launched({"embed", "add_normalize", "add_normalize_backward",
                                          "activate", "activate_backward", "attend",
                                          "attend_backward", "cross_entropy", "adam"}));
  const nlohmann::json plan = records("plan", "run/big/model").front();
  EXPECT_GT(plan["parameters"], 205e6);
  for (const char* event : {"train", "valid"}) {
    ASSERT_THAT(records(event, "run/big/model"), Not(IsEmpty()));
    for (const nlohmann::json& record : records(event, "run/big/model")) {
      EXPECT_LE(record["peak_bytes"], plan["peak_bytes"]) << record;
    }
  }
  fmt::print("Planned {}, and peaked at {}\n", plan["peak_bytes"].dump(),
             records("train", "run/big/model").back()["peak_bytes"].dump());

  EXPECT_THAT(run(train + "-train_steps 22"),
              AllOf(Says({"Resuming from", "Ended at step 22"}), is_quiet));
  EXPECT_THAT(run("ONMT_MOCK_REPORT=translated onmt_translate -config config/big.yaml"),
              AllOf(Says({}), is_quiet));
  EXPECT_THAT(lines("run/big/test.de"), SizeIs(600));
  EXPECT_THAT(bytes("translated"), Launched({"embed", "attend", "attend_cached", "best_tokens"}));
}

TEST_F(OnTheMock, AT5sAttentionTakesOurKernels) {
  const std::string t5 = source_path("tests/fixtures/huggingface/t5");
  write("tune.yaml",
        "data: {batch: {path_src: batch.en, path_tgt: batch.de}}\nsrc_lang: en\ntgt_lang: de\n");
  const auto has_fused_attention =
      ::testing::Field(&Outcome::log, Not(HasSubstr("no fused kernel")));
  EXPECT_THAT(succeed("ONMT_MOCK_REPORT=trained onmt_train -config tune.yaml -device cuda "
                      "-model_dtype bf16 -train_steps 2 -train_from " +
                      t5),
              has_fused_attention);
  EXPECT_THAT(bytes("trained"), Launched({"attend", "attend_backward"}));
  EXPECT_THAT(succeed("ONMT_MOCK_REPORT=translated onmt_translate -src probe.en -device cuda "
                      "-precision bf16 -model " +
                      t5),
              has_fused_attention);
  EXPECT_THAT(bytes("translated"), Launched({"attend", "attend_cached"}));
}

TEST_F(OnTheMock, OurKernelsCanBeTurnedOff) {
  succeed(std::string("ONMT_MOCK_REPORT=report ") + kTrain + "-gpu_kernels libtorch");
  EXPECT_THAT(bytes("report"), AllOf(HasSubstr("layer_norm"), Not(HasSubstr("onmt"))));
}

TEST_F(OnTheMock, NoStopwatchChoosesAKernel) {
  succeed(std::string("ONMT_MOCK_QUIRK=slow:gpu4adam ONMT_MOCK_REPORT=report ") + kTrain);
  // Once to be checked, and once in each update.
  EXPECT_THAT(bytes("report"), HasSubstr("\n7 _ZN4onmt3ops3gpu4adam"));
}

TEST_F(OnTheMock, AKernelThatFaultsIsNamedAndCanBeTurnedOffAlone) {
  const std::string faulty = std::string("ONMT_MOCK_QUIRK=fault:gpu8activate ") + kTrain;
  EXPECT_THAT(run(faulty), Ends(1, {"Our kernel for activation faulted", "illegal memory access",
                                    "add activation to gpu_kernels_off"}));
  EXPECT_THAT(run("ONMT_MOCK_REPORT=report " + faulty + "-gpu_kernels_off activation"),
              Says({"Ended at step 6"}));
  EXPECT_THAT(bytes("report"), Launched({"embed", "attend", "cross_entropy", "adam"}));
}

TEST_F(OnTheMock, ALaterFaultIsBlamedOnlyIfLaunchesBlock) {
  const std::string faulty = std::string("ONMT_MOCK_QUIRK=late-fault:gpu4adam ") + kTrain;
  const Outcome unnamed = run(faulty);
  EXPECT_THAT(unnamed, Ends(1, {"CUDA_LAUNCH_BLOCKING=1", "gpu_kernels: libtorch"}));
  EXPECT_THAT(unnamed.log, Not(HasSubstr("faulted")));
  EXPECT_THAT(run("CUDA_LAUNCH_BLOCKING=1 " + faulty + "-overwrite"),
              Ends(1, {"add adam to gpu_kernels_off"}));
}

TEST_F(OnTheMock, TranslationUsesTheTensorCoresInAPrecisionThatIsSafe) {
  const auto launches = [&](const char* card, const char* family, const char* flags = "") {
    succeed(
        fmt::format("ONMT_MOCK_CARD={} ONMT_MOCK_REPORT=report onmt_translate -gpu 0 -src probe.en "
                    "-model {} {}",
                    card, source_path("tests/fixtures/huggingface/") + family, flags));
    return bytes("report");
  };
  const auto in = [](const std::string& type) { return HasSubstr("gpu5embedI" + type); };
  EXPECT_THAT(launches("89", "t5"), in("NS1_4Bf16"));
  EXPECT_THAT(launches("75", "bart"), in("NS1_4Fp16"));
  EXPECT_THAT(launches("75", "t5"), in("f"));
  EXPECT_THAT(launches("89", "bart", "-precision fp32"), in("f"));
}

TEST_F(OnTheMock, ASlowPathIsLoggedOnce) {
  const Outcome outcome =
      succeed(std::string(kTrain) + "-position_encoding false -max_relative_positions 4");
  EXPECT_THAT(split_lines(outcome.log),
              ::testing::Contains(HasSubstr("Slow path on the GPU: attention")).Times(1));
}

TEST_F(OnTheMock, AnOldDriverIsNamed) {
  EXPECT_THAT(run(std::string("ONMT_MOCK_QUIRK=old-driver ") + kTrain),
              Refuses({"the driver runs CUDA up to 11.8"}));
  EXPECT_THAT(run("ONMT_MOCK_QUIRK=old-driver onmt_train -config run.yaml -device auto"),
              Says({"the driver runs CUDA up to 11.8", "Ended at step 6"}));
}

TEST_F(OnTheMock, ACardWithoutVirtualMemoryTrains) {
  EXPECT_THAT(run(std::string("unset PYTORCH_CUDA_ALLOC_CONF; ONMT_MOCK_QUIRK=no-virtual-memory ") +
                  kTrain),
              Says({"Ended at step 6"}));
}

TEST_F(OnTheMock, RunningOutOfMemoryIsSurvivedWithoutNvml) {
  succeed(kTrain);
  succeed("for n in $(seq 100); do cat probe.en; done >many.en");
  // The logits of so many hypotheses at once do not fit.
  const Outcome outcome = run("ONMT_MOCK_QUIRK=no-nvml onmt_translate -model " + at_step(6) +
                              " -gpu 0 -src many.en -output many.de -memory_limit 120MB "
                              "-batch_size 2400 -beam_size 30 -max_length 2");
  EXPECT_THAT(outcome, Says({}));
  EXPECT_THAT(lines("many.de"), SizeIs(2400));
}

TEST_F(OnTheMock, TranslationTakesManySentencesAtOnceUnlessToldOtherwise) {
  succeed(kTrain);
  succeed("yes 'a man' | head -512 >many.en");
  const auto host_reads = [&](const std::string& flags) {
    succeed("ONMT_MOCK_REPORT=report onmt_translate -gpu 0 -src many.en -max_length 4 -model " +
            at_step(6) + flags);
    const Lines report = lines("report");
    return std::stoi(*std::ranges::find_if(
        report, [](const std::string& line) { return line.ends_with(" download"); }));
  };
  EXPECT_EQ(host_reads(" -batch_size 32") - host_reads(""), 15);
}

}  // namespace
}  // namespace onmt::testing
