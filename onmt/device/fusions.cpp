#include "onmt/device/fusions.h"

#include <array>

namespace onmt {
namespace {

struct FusionNames {
  const char* option;
  const char* work;
};

constexpr std::array<FusionNames, kFusionCount> kFusionNames = {
    {{"fp32_sums", "mixed-precision GEMM"},
     {"libtorch_norm", "norm"},
     {"libtorch_dropout", "dropout"},
     {"flash_attention", "FlashAttention"},
     {"efficient_attention", "memory-efficient attention"},
     {"efficient_cached_attention", "attention for decoding"},
     {"embedding", "embedding"},
     {"dropout_norm", "dropout and norm"},
     {"activation", "activation"},
     {"attention", "attention"},
     {"cached_attention", "attention for decoding"},
     {"cross_entropy", "cross-entropy"},
     {"best_tokens", "top-k"},
     {"widening", "8-bit weights"},
     {"updates", "the other optimisers"},
     {"adam", "Adam"}}};

}  // namespace

const char* name_of(Fusion fusion) { return kFusionNames[static_cast<int>(fusion)].option; }

std::string describe(Fusion fusion) {
  return std::string(is_ours(fusion) ? "Our" : "LibTorch's") + " kernel for " +
         kFusionNames[static_cast<int>(fusion)].work;
}

Fusions Fusions::offered(c10::ScalarType dtype, int capability) {
  Fusions fusions;
  fusions.bits_.set();
  const bool is_16_bit = dtype != c10::kFloat;
  fusions.set(Fusion::fp32_sums, is_16_bit);
  fusions.set(Fusion::flash_attention, is_16_bit && capability >= 80);
  return fusions;
}

}  // namespace onmt
