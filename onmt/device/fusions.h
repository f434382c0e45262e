#pragma once

#include <c10/core/ScalarType.h>

#include <bitset>
#include <initializer_list>
#include <string>

namespace onmt {

// The fused kernels that a GPU may use. Each is checked on its own, and can be done without.
enum class Fusion {
  // LibTorch's.
  fp32_sums,  // 16-bit GEMMs that add straight into fp32 sums.
  libtorch_norm,
  libtorch_dropout,
  flash_attention,
  efficient_attention,
  efficient_cached_attention,
  // Ours.
  embedding,
  dropout_norm,
  activation,
  attention,
  cached_attention,
  cross_entropy,
  best_tokens,
  widening,  // Of weights that are held in 8 bits.
  updates,   // The optimisers that take two steps.
  adam,
};

inline constexpr int kFusionCount = static_cast<int>(Fusion::adam) + 1;

constexpr bool is_ours(Fusion fusion) { return fusion >= Fusion::embedding; }

// As gpu_kernels_off names it.
const char* name_of(Fusion fusion);

// As in "Our kernel for cross-entropy".
std::string describe(Fusion fusion);

class Fusions {
 public:
  Fusions(std::initializer_list<Fusion> members = {}) {
    for (const Fusion fusion : members) set(fusion, true);
  }

  // Those that exist for this type on a card of this compute capability, as in 86.
  static Fusions offered(c10::ScalarType dtype, int capability);

  bool has(Fusion fusion) const { return bits_[static_cast<int>(fusion)]; }
  void set(Fusion fusion, bool used) { bits_[static_cast<int>(fusion)] = used; }

  bool operator==(const Fusions&) const = default;

 private:
  std::bitset<kFusionCount> bits_;
};

}  // namespace onmt
