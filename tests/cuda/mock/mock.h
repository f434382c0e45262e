#pragma once

#include <cstdint>
#include <map>
#include <string>

// A CUDA runtime, driver, cuBLAS and NVML without a card, which is preloaded under the real CUDA
// build. LibTorch's host code and caching allocator run as they would on a GPU, and so does NVRTC.
// Launches are checked against the card's limits and counted, but compute nothing. Device memory
// cannot be touched, and whatever is copied from it reads as zeros. Zeros agree with each other and
// are finite, which is how the programs pass their start-up check and their guards against
// NaN.
//
// ONMT_MOCK_CARD    The compute capability: 75, 86, 89 (the default), 90 or 120.
// ONMT_MOCK_REPORT  A file in which to list, at exit, each kernel's launches and its symbol.
// ONMT_MOCK_QUIRK   One of old-driver, no-nvml, no-virtual-memory, slow:NAME, fault:NAME and
//                   late-fault:NAME, where NAME is a part of a kernel's symbol. A late fault comes
//                   at the fifth launch, and so after the check at start-up.
namespace onmt::mock {

struct Counts {
  std::int64_t launches = 0;  // Kernels, GEMMs, copies and fills.
  std::int64_t gemms = 0;
  std::map<std::string, std::int64_t> by_name;
  std::int64_t allocated_bytes = 0;  // As the driver sees them.
};

const Counts& counts();

}  // namespace onmt::mock
