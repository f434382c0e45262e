#include "onmt/ops/cuda/compiler.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <regex>
#include <set>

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

// The most 16-byte loads from global memory that a thread issues before it uses the result of any.
// A line of SASS reads like: @!P0 LDG.E.128 R4, desc[UR6][R2.64] ;
int loads_in_flight(const std::string& kernel) {
  const TempDir folder;
  const std::string cubin =
      folder.write("cubin", ops::compile_kernel(kernel, cuda::capability(0)).cubin);
  const std::string listing = folder / "sass";
  const std::string command = fmt::format("'{}' -c '{}' >'{}'", ONMT_NVDISASM, cubin, listing);
  EXPECT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)

  const std::regex load(R"(LDG\.E\S*\.128\S* R(\d+),)");
  const std::regex operand(R"(,[^,]*?\bR(\d+))");
  std::set<int> awaited;  // Registers.
  std::size_t most = 0;
  std::ifstream lines(listing);
  for (std::string line; std::getline(lines, line);) {
    for (std::sregex_iterator read(line.begin(), line.end(), operand), end; read != end; ++read) {
      if (awaited.contains(std::stoi((*read)[1]))) awaited.clear();
    }
    if (std::smatch found; std::regex_search(line, found, load)) {
      for (int word = 0; word < 4; ++word) awaited.insert(std::stoi(found[1]) + word);
    }
    most = std::max(most, awaited.size() / 4);
  }
  return static_cast<int>(most);
}

TEST(EveryCard, LoadsAreIssuedBackToBack) {
  for (const auto& [kernel, least] :
       {std::pair{"attend<Bf16, 64>", 4},  // A tile of keys and values.
        {"attend_backward<Bf16, 64>", 4},
        {"attend_cached<Bf16, 1>", 2},
        {"add_normalize<Bf16>", 2},
        {"add_normalize_backward<Bf16>", cuda::capability(0) < 120 ? 3 : 2},
        {"activate_backward<Bf16>", 3},
        {"adam<Bf16>", 5}}) {
    EXPECT_GE(loads_in_flight(kernel), least) << kernel;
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
