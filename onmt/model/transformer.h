#pragma once

#include "onmt/model/stack.h"
#include "onmt/ops/cuda/self_check.h"
#include "onmt/ops/sharded_loss.h"

namespace onmt {

struct Objective {
  float smoothing = 0;
  float gradient_scale = 1;     // The loss scale over the update's divisor.
  std::int64_t shard_rows = 0;  // 0 leaves the choice to the kernels.
  GradientsFinal on_final;
};

// What a GPU's kernels are checked at.
ops::ModelSizes sizes_of(const ModelSpec& spec, bool trains);

// The one model definition, for training and decoding on every device. It is built without
// memory; `parameters()` allocates or loads that. The const methods may run on many threads.
class Transformer {
 public:
  explicit Transformer(const ModelSpec& spec);
  Transformer(const Transformer&) = delete;
  Transformer& operator=(const Transformer&) = delete;

  const ModelSpec& spec() const { return spec_; }
  Parameters& parameters() { return parameters_; }
  const Parameters& parameters() const { return parameters_; }

  // Forward and backward: adds to the gradients, and returns the loss's columns summed over the
  // tokens, [Loss::kColumns] fp32.
  Tensor learn(const ops::Kernels& kernels, const PackedPairs& pairs, const Regime& regime,
               const Objective& objective) const;

  // The loss's columns for each target token, [tokens, Loss::kColumns] fp32.
  Tensor score(const ops::Kernels& kernels, const PackedPairs& pairs, float smoothing) const;

  // The source position that each target row attends to most, [tokens] int64.
  Tensor align(const ops::Kernels& kernels, const PackedPairs& pairs) const;

  KeyValueCache make_cache(const ops::Backend& backend, std::int64_t target_rows,
                           std::int64_t source_rows) const;
  std::int64_t cache_bytes_per_row(const ops::Backend& backend) const;

  // Encodes sentences, and writes each token's keys and values to its row of the source cache.
  void encode(const ops::Kernels& kernels, const PackedTokens& source, const Tensor& rows,
              const KeyValueCache& cache) const;

  // The next token's logits, [hypotheses, vocabulary].
  Tensor decode(const ops::Kernels& kernels, const PackedTokens& last,
                const DecodingStep& step) const;

 private:
  Scope scope(const std::string& name, bool frozen);
  Context decoder_context(const Context& encoding, const PackedPairs& pairs, Tape& tape) const;
  ops::Generator generator() const;
  Tensor learn_alignment(Context plain, const ops::LinksByRow& links, float scale) const;
  Context alignment_context(Context context) const;

  ModelSpec spec_;
  Parameters parameters_;
  Parameter& source_table_;
  Stack encoder_;
  Parameter& target_table_;
  Stack decoder_;
  Parameter& generator_weight_;
  Parameter& generator_bias_;
};

}  // namespace onmt
