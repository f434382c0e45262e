#include "onmt/ops/cuda/fusions.h"

#include <array>

namespace onmt::ops {

const char* name_of(Fusion fusion) {
  constexpr std::array<const char*, kFusionCount> kNames = {"mixed-precision GEMM",
                                                            "norm",
                                                            "dropout",
                                                            "FlashAttention",
                                                            "memory-efficient attention",
                                                            "attention for decoding",
                                                            "embedding",
                                                            "dropout and norm",
                                                            "activation",
                                                            "attention",
                                                            "attention for decoding",
                                                            "cross-entropy",
                                                            "top-k",
                                                            "8-bit weights",
                                                            "the other optimisers",
                                                            "Adam"};
  return kNames[static_cast<int>(fusion)];
}

Fusions Fusions::offered(at::ScalarType dtype, int capability, bool with_ours) {
  Fusions fusions;
  for (int index = 0; index < kFusionCount; ++index) {
    fusions.set(Fusion(index), with_ours || !is_ours(Fusion(index)));
  }
  const bool is_16_bit = dtype != at::kFloat;
  fusions.set(Fusion::fp32_sums, is_16_bit);
  fusions.set(Fusion::flash_attention, is_16_bit && capability >= 80);
  return fusions;
}

}  // namespace onmt::ops
