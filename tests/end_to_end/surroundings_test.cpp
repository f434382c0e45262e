// Shells, containers and limits.
#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

class Surroundings : public Programs {
 protected:
  const std::string translate_ =
      "onmt_translate -model plain.pt -src probe.en -beam_size 1" + kSubwords + " -output ";
  const std::string expected_ = succeed(translate_ + "-").output;
};

TEST_F(Surroundings, ADescriptorIsAStreamUnderEveryName) {
  succeed("ln -s /dev/fd/3 link");
  for (const char* name : {"/dev/fd/3", "/proc/self/fd/3", "link"}) {
    write("out", "earlier\n");
    succeed(translate_ + name + " 3>>out");
    EXPECT_EQ(bytes("out"), "earlier\n" + expected_) << name;
  }
  succeed("{ echo before >&3; " + translate_ + "/dev/fd/3; echo after >&3; } 3>out");
  EXPECT_EQ(bytes("out"), "before\n" + expected_ + "after\n");
}

TEST_F(Surroundings, ADescriptorThatWasNotOpenedForWritingIsRefused) {
  const std::string source = bytes("probe.de");
  EXPECT_THAT(run(translate_ + "/dev/fd/3 3<probe.de"), Refuses({"/dev/fd/3: cannot write"}));
  EXPECT_THAT(run(translate_ + "/dev/fd/40"), Refuses({"/dev/fd/40: cannot write"}));
  EXPECT_EQ(bytes("probe.de"), source);
}

TEST_F(Surroundings, AMountedFileGetsTheOutput) {
  if (run("unshare -rm true").status != 0) GTEST_SKIP() << "mount namespaces are not allowed here";
  succeed("mkdir inside; touch inside/out");
  const std::string read_only = "mount --bind inside inside; mount -o remount,bind,ro inside; ";
  for (const auto& [before, flags] :
       {std::pair<std::string, std::string>{"", ""}, {"", " -resume"}, {read_only, ""}}) {
    write("outside", std::string(10'000, 'x'));
    succeed(fmt::format("unshare -rm bash -ec '{}mount --bind outside inside/out; {}inside/out{}'",
                        before, translate_, flags));
    EXPECT_EQ(bytes("outside"), expected_);
    EXPECT_THAT(files_in("inside"), ElementsAre("out"));
  }
}

TEST_F(Surroundings, TheDefaultLimitHeedsUlimit) {
#ifdef ONMT_SANITIZED
  GTEST_SKIP() << "a sanitizer reserves terabytes of addresses";
#endif
  // In one pass, the batch would take over a gigabyte.
  EXPECT_THAT(run("ulimit -d 600000; onmt_train -config run.yaml -train_steps 1 "
                  "-transformer_ff 8192 -batch_size 20000"),
              Says({"Batches that need more are split"}));
}

TEST_F(Surroundings, ProgramsWithoutTensorsLoadNoLibTorch) {
  const auto libraries = [&](const std::string& name) {
    return succeed("ldd $(command -v " + name + ")").output;
  };
  EXPECT_THAT(libraries("onmt_train"), HasSubstr("libtorch"));
  for (const char* name : {"onmt_build_vocab", "onmt_report", "onmt_score"})
    EXPECT_THAT(libraries(name), AllOf(Not(HasSubstr("libtorch")), Not(HasSubstr("libc10"))))
        << name;
}

}  // namespace
}  // namespace onmt::testing
