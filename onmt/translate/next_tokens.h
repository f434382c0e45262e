#pragma once

#include "onmt/ops/kernels.h"
#include "onmt/ops/sharded_loss.h"
#include "onmt/text/token.h"

namespace onmt {

// What the models say of the next token of each hypothesis. Most steps need only the best few
// tokens, which a CPU finds faster if the logits are never written out. So they are made on demand.
class NextTokens {
 public:
  // `removed` is as in ops::Bans.
  NextTokens(const ops::Kernels& kernels, at::Tensor logits, at::Tensor removed)
      : kernels_(kernels), logits_(std::move(logits)), removed_(std::move(removed)) {}
  NextTokens(const ops::Kernels& kernels, at::Tensor hidden, ops::Generator generator,
             at::Tensor removed)
      : kernels_(kernels),
        hidden_(std::move(hidden)),
        generator_(std::move(generator)),
        removed_(std::move(removed)) {}

  // [rows, vocabulary]
  const at::Tensor& logits();

  // The best k of each row, without the removed tokens, and with the `skipped` ones last.
  ops::BestTokens best(std::int64_t k, const at::Tensor& skipped = {}) const;

  // Only these rows, counted from `first`.
  NextTokens of_rows(std::int64_t first, const std::vector<std::int64_t>& rows) const;

 private:
  const ops::Kernels& kernels_;
  at::Tensor hidden_;
  ops::Generator generator_;
  at::Tensor logits_;
  at::Tensor removed_;
};

// [lists, longest] int64, filled up with -1. Undefined if all the lists are empty.
at::Tensor token_table(const std::vector<TokenIds>& lists, at::Device device);

}  // namespace onmt
