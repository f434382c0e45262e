#pragma once

#include <functional>

#include "onmt/ops/cuda/self_check.h"

namespace onmt::ops {

// Runs some operators on inputs that it holds, and returns all that they computed. It may change
// those inputs, so only the first run's results can be compared.
using Trial = std::function<std::vector<Tensor>(const Kernels&)>;

// Makes the same small, awkward batches every time, at a model's sizes.
class Trials {
 public:
  // No operand has many more than `most_elements`.
  Trials(const ModelSizes& sizes, const at::TensorOptions& options, std::int64_t most_elements)
      : sizes_(sizes), options_(options), most_elements_(most_elements) {}

  // What exercises this kernel. Two sets of kernels that both work give close results.
  Trial of(Fusion fusion) const;

  // LibTorch's kernels draw their own dropout masks. These trials return pairs of tensors that are
  // close if the masks have the right rate, and are the same each time and in both directions.
  Trial of_dropout_masks() const;
  Trial of_attention_masks() const;

 private:
  Trial fp32_sums() const;
  Trial embedding() const;
  Trial norm(float rate) const;
  Trial activation() const;
  Trial attention(float rate, bool with_bias, std::int64_t window) const;
  Trial cached_attention(bool with_bias) const;
  Trial cross_entropy() const;
  Trial best_tokens() const;
  Trial widening() const;
  Trial updates() const;
  Trial adam() const;

  std::int64_t rows_for(std::int64_t columns) const;
  Tensor sample(std::int64_t rows, std::int64_t columns, int kind) const;
  Tensor logits(std::int64_t rows, int kind) const;
  Tensor indices(std::int64_t count, std::int64_t bound) const;
  Dropout dropout(float rate, std::int64_t rows) const;
  Segments sentences() const;
  RelativeTerms t5_bias() const;

  ModelSizes sizes_;
  at::TensorOptions options_;
  std::int64_t most_elements_;
};

}  // namespace onmt::ops
