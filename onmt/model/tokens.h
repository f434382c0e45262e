#pragma once

#include <span>

#include "onmt/data/batch.h"
#include "onmt/ops/alignment.h"
#include "onmt/ops/types.h"

namespace onmt {

using at::Tensor;

// One side of a pass, packed and on the device.
struct PackedTokens {
  ops::Segments segments;
  Tensor ids;           // [tokens] int64
  Tensor positions;     // [tokens] int64, counted within the sentence.
  Tensor dropout_keys;  // [tokens] int32; training only.
  Tensor cut;           // [tokens, 1] fp32: 1 where the token's embedding is left out. Optional.
};

PackedTokens pack_sentences(std::span<const TokenIds> sentences, at::Device device);

// Pairs that go through the model at once.
struct PackedPairs {
  PackedTokens source;
  PackedTokens target;  // The start marker, then the tokens.
  Tensor labels;        // [target tokens] int64: the tokens, then the end marker.
  ops::LinksByRow links;
  std::uint64_t key = 0;  // Differs from pass to pass.
};

// For consistency training, all pairs follow a second time, under other dropout masks. The labels
// and links are those of the first view alone.
struct SecondView {
  float cutoff = 0;  // The chance that a token's embedding is left out.
};

// Dropout masks follow from `update_key` and each pair's own key.
PackedPairs pack_pairs(std::span<const Pair> pairs, const Markers& markers,
                       std::optional<std::uint64_t> update_key, at::Device device,
                       std::optional<SecondView> second_view = std::nullopt);

}  // namespace onmt
