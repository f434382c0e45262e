#include "onmt/ops/cuda/compiler.h"

#include <gmock/gmock.h>

#include "tests/cuda/support.h"
#include "tests/emulator/emulated_launcher.h"
#include "tests/support/files.h"

namespace onmt::testing {
namespace {

TEST(EveryCard, EachKernelCompilesWithoutASpill) {
  for (const std::string& kernel : EmulatedLauncher::kernels()) {
    const ops::CompiledKernel compiled = ops::compile_kernel(kernel, cuda::capability(0));
    EXPECT_THAT(compiled.log, ::testing::HasSubstr(" 0 bytes spill stores, 0 bytes spill loads"))
        << kernel;
    EXPECT_THAT(compiled.log, ::testing::Not(::testing::HasSubstr("warning"))) << kernel;
  }
}

TEST(Compiler, CachesAKernelForEachCardAndReplacesADamagedOne) {
  const TempDir cache;
  const std::string before = std::getenv("XDG_CACHE_HOME");
  setenv("XDG_CACHE_HOME", cache.path().c_str(), /*replace=*/1);
  const auto was_compiled = [](int capability) {
    const ops::CompiledKernel kernel = ops::compile_kernel_once("adam<Bf16>", capability);
    EXPECT_EQ(kernel.cubin, ops::compile_kernel("adam<Bf16>", capability).cubin);
    return !kernel.log.empty();
  };
  EXPECT_TRUE(was_compiled(89));
  EXPECT_FALSE(was_compiled(89));
  for (const auto& file : std::filesystem::directory_iterator(cache / "onmt/kernels")) {
    std::filesystem::resize_file(file, file.file_size() / 2);
  }
  EXPECT_TRUE(was_compiled(89));
  EXPECT_TRUE(was_compiled(90));

  setenv("XDG_CACHE_HOME", cache.write("not a folder", "").c_str(), /*replace=*/1);
  EXPECT_TRUE(was_compiled(89));
  setenv("XDG_CACHE_HOME", before.c_str(), /*replace=*/1);
}

}  // namespace
}  // namespace onmt::testing
