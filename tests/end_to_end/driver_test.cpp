#include "tests/end_to_end/programs.h"

namespace onmt::testing {
namespace {

// Creates the CUDA environment where nvidia-smi reports this driver, with a micromamba that only
// prints what it is asked for.
class Driver : public Programs {
 protected:
  Outcome create_environment(const std::string& version) const {
    write("nvidia-smi",
          version.empty() ? "#!/bin/sh\nexit 9\n" : "#!/bin/sh\necho " + version + "\n");
    write("micromamba", "#!/bin/sh\nmkdir env; echo $CONDA_OVERRIDE_CUDA \"$@\"\n");
    return run("chmod +x nvidia-smi micromamba; rm -rf env; unset CUDA_RELEASE; PATH=$PWD:$PATH '" +
               source_path("cmake/create-env.sh") + "' cuda env");
  }
};

TEST_F(Driver, ChoosesTheCudaRelease) {
  for (const char* version : {"525.60.13", "579.99"}) {
    EXPECT_THAT(create_environment(version).output,
                AllOf(StartsWith("12.9 "), HasSubstr("cuda129_mkl* cuda-version=12.9")));
  }
  for (const char* version : {"580.65.06", ""}) {
    EXPECT_THAT(create_environment(version).output,
                AllOf(StartsWith("13.0 "), HasSubstr("cuda130_mkl* cuda-version=13.0")));
  }
}

TEST_F(Driver, ThatIsTooOldIsRefusedBeforeAnyDownload) {
  const Outcome outcome = create_environment("520.61.05");
  EXPECT_THAT(outcome, Ends(1, {"version 520.61.05", "525 or later"}));
  EXPECT_THAT(outcome.output, IsEmpty());
}

}  // namespace
}  // namespace onmt::testing
