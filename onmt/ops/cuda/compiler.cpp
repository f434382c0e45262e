#include "onmt/ops/cuda/compiler.h"

#ifdef ONMT_CUDA

#include <c10/util/Exception.h>
#include <c10/util/ScopeExit.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <nvrtc.h>
#include <xxhash.h>

#include <filesystem>
#include <fstream>
#include <mutex>
#include <optional>
#include <sstream>
#include <vector>

#include "onmt/base/atomic_file.h"
#include "onmt/base/log.h"

namespace onmt::ops {
namespace {

struct Source {
  const char* path;
  const char* text;
};

// The build embeds the kernels' files here.
constexpr Source kSources[] = {
#include "kernel_sources.inc"
};

constexpr const char* kProgram =
    "#include \"onmt/ops/cuda/kernels/all.cuh\"\n"
    "using namespace onmt::ops::gpu;\n";

void check_nvrtc(nvrtcResult result, const std::string& detail = {}) {
  TORCH_CHECK(result == NVRTC_SUCCESS, nvrtcGetErrorString(result), " ", detail);
}

std::string output_of(nvrtcProgram program, decltype(&nvrtcGetCUBINSize) get_size,
                      decltype(&nvrtcGetCUBIN) get) {
  std::size_t size = 0;
  check_nvrtc(get_size(program, &size));
  std::string bytes(size, '\0');
  check_nvrtc(get(program, bytes.data()));
  return bytes;
}

std::string digest(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

std::string nvrtc_version() {
  int major = 0;
  int minor = 0;
  check_nvrtc(nvrtcVersion(&major, &minor));
  return fmt::format("{}.{}", major, minor);
}

// NVRTC opens this library by its bare name, but pip's has no RUNPATH to find it by. One that is
// loaded already is found by that name. If there is none beside NVRTC, the loader's paths apply.
void load_nvrtc_builtins() {
  Dl_info nvrtc{};
  dladdr(reinterpret_cast<const void*>(&nvrtcVersion), &nvrtc);
  const std::filesystem::path folder = std::filesystem::path(nvrtc.dli_fname).parent_path();
  dlopen((folder / ("libnvrtc-builtins.so." + nvrtc_version())).c_str(), RTLD_LAZY);
}

// Named after all that decides the cubin.
std::filesystem::path cache_file(const std::string& kernel, int capability) {
  std::string inputs = fmt::format("{} {} {}", kernel, capability, nvrtc_version());
  for (const Source& source : kSources) inputs += source.text;

  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const std::filesystem::path folder = cache && *cache
                                           ? std::filesystem::path(cache)
                                           : std::filesystem::path(home ? home : "/") / ".cache";
  return folder / "onmt" / "kernels" / digest(inputs);
}

// A cached file is a line with the digest of the rest, a line with the symbol, and the cubin. The
// driver would crash on a damaged cubin.
std::optional<CompiledKernel> read_cached(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string expected;
  CompiledKernel kernel;
  if (!std::getline(file, expected) || !std::getline(file, kernel.symbol)) return std::nullopt;
  kernel.cubin = (std::ostringstream() << file.rdbuf()).str();
  return digest(kernel.symbol + kernel.cubin) == expected ? std::optional(kernel) : std::nullopt;
}

void write_cached(const std::filesystem::path& path, const CompiledKernel& kernel) {
  try {
    write_file(path, fmt::format("{}\n{}\n{}", digest(kernel.symbol + kernel.cubin), kernel.symbol,
                                 kernel.cubin));
  } catch (const std::runtime_error&) {
    static std::once_flag warned;
    std::call_once(warned, [&] {
      log::warning(
          "Our GPU kernels are compiled at every start, since {} cannot be written; set "
          "XDG_CACHE_HOME",
          path.parent_path().string());
    });
  }
}

}  // namespace

CompiledKernel compile_kernel(const std::string& kernel, int capability) {
  static std::once_flag loaded;
  std::call_once(loaded, load_nvrtc_builtins);
  std::vector<const char*> paths;
  std::vector<const char*> texts;
  for (const Source& source : kSources) {
    paths.push_back(source.path);
    texts.push_back(source.text);
  }
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, kProgram, "kernels.cu", static_cast<int>(paths.size()),
                                 texts.data(), paths.data()));
  const auto destroy = c10::make_scope_exit([&] { nvrtcDestroyProgram(&program); });
  check_nvrtc(nvrtcAddNameExpression(program, kernel.c_str()));

  // A cubin for the card itself, since a driver that is older than NVRTC cannot compile its PTX.
  const std::string architecture = fmt::format("--gpu-architecture=sm_{}", capability);
  const std::array options{architecture.c_str(), "--std=c++20",
                           "--device-as-default-execution-space", "--ptxas-options=--verbose"};
  const nvrtcResult result = nvrtcCompileProgram(program, options.size(), options.data());
  const std::string log = output_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
  check_nvrtc(result, log);

  const char* symbol = nullptr;
  check_nvrtc(nvrtcGetLoweredName(program, kernel.c_str(), &symbol));
  return {symbol, output_of(program, nvrtcGetCUBINSize, nvrtcGetCUBIN), log};
}

CompiledKernel compile_kernel_once(const std::string& kernel, int capability) {
  const std::filesystem::path path = cache_file(kernel, capability);
  if (std::optional<CompiledKernel> cached = read_cached(path)) return *std::move(cached);
  CompiledKernel compiled = compile_kernel(kernel, capability);
  write_cached(path, compiled);
  return compiled;
}

}  // namespace onmt::ops

#endif
