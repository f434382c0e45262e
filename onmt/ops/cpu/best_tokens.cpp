#include <ATen/ATen.h>

#include "onmt/ops/cpu/cpu_kernels.h"
#include "onmt/ops/cpu/packed_product.h"

namespace onmt::ops {
namespace {

using simd::kLogitStretch;

std::int64_t stretches_in(std::int64_t vocabulary) {
  return (vocabulary + kLogitStretch - 1) / kLogitStretch;
}

// Gathers the top of each row's log-softmax. Each of several parts may scan its own stretches, in
// any company, and the result is the same to the bit.
class TokenScan {
 public:
  TokenScan(std::int64_t rows, std::int64_t vocabulary, std::int64_t k, std::int64_t parts)
      : logits_(at::full({parts, rows, k}, -INFINITY)),
        ids_(at::zeros({parts, rows, k}, at::kLong)),
        sums_(at::empty({2, rows, stretches_in(vocabulary)})),
        stretches_{sums_.size(2), sums_.data_ptr<float>(),
                   sums_.data_ptr<float>() + sums_.stride(0)} {}

  // Parts must follow each other in the order of their ids.
  void scan(std::int64_t part, const simd::Block& logits, std::int64_t first_row,
            std::int64_t first_id) const {
    simd::scan_logits(logits, first_row, first_id, lists(part), stretches_);
  }

  BestTokens finish() const {
    const simd::Shortlists best = lists(0);
    for (std::int64_t part = 1; part < logits_.size(0); ++part) {
      const simd::Shortlists more = lists(part);
      for (std::int64_t n = 0; n < logits_.stride(0); ++n)
        best.offer(n / best.k, more.logits[n], more.ids[n]);
    }
    for (std::int64_t row = 0; row < logits_.size(1); ++row) {
      const float log_sum = simd::log_normalizer(stretches_, row);
      for (float& logit : std::span(best.logits + row * best.k, best.k)) logit -= log_sum;
    }
    return {logits_[0], ids_[0]};
  }

 private:
  simd::Shortlists lists(std::int64_t part) const {
    const std::int64_t first = part * logits_.stride(0);
    return {logits_.size(2), logits_.data_ptr<float>() + first,
            ids_.data_ptr<std::int64_t>() + first};
  }

  Tensor logits_;
  Tensor ids_;
  Tensor sums_;
  simd::Stretches stretches_;
};

// `logits` is fp32, and starts at the token `first_id`.
void remove_tokens(const Tensor& removed, std::int64_t first_id, const simd::Block& logits) {
  if (!removed.defined()) return;
  for (const std::int64_t id : std::span(removed.data_ptr<std::int64_t>(), removed.numel())) {
    if (id < first_id || id >= first_id + logits.columns) continue;
    for (std::int64_t row = 0; row < logits.rows; ++row) {
      *static_cast<float*>(logits.at(row, id - first_id)) = Bans::kRemovedLogit;
    }
  }
}

bool is_short_list(std::int64_t k, const Bans& bans) {
  return k <= BestTokens::kMostInShortList && !bans.skipped.defined();
}

}  // namespace

BestTokens CpuKernels::best_tokens_(const Tensor& logits, std::int64_t k, const Bans& bans) const {
  if (!is_short_list(k, bans)) return Kernels::best_tokens_(logits, k, bans);
  if (bans.removed.defined()) logits.index_fill_(1, bans.removed, Bans::kRemovedLogit);
  const TokenScan tokens(logits.size(0), logits.size(1), k, /*parts=*/1);
  share(logits.size(0), logits.size(1), [&](std::int64_t first, std::int64_t count) {
    tokens.scan(0, cpu::block(logits).row_range(first, count), first, 0);
  });
  return tokens.finish();
}

// Each stretch of logits is scanned while it is in the cache, and then overwritten by the next.
BestTokens CpuKernels::best_outputs(const Tensor& x, const Matrix& weight, const Tensor& bias,
                                    std::int64_t k, const Bans& bans) const {
  if (!is_short_list(k, bans) || weight.layout == Matrix::Layout::plain) {
    return Kernels::best_outputs(x, weight, bias, k, bans);
  }
  const cpu::PackedProduct product = prepare_product(x, weight, bias);
  const std::int64_t rows = x.size(0);
  const std::int64_t workers = cpu::workers_for(x.numel() * weight.outputs / 8);
  const TokenScan tokens(rows, weight.outputs, k, workers);
  const Tensor buffers = at::empty({workers * rows, kLogitStretch});
  run(workers, [&](std::int64_t worker) {
    const auto [first, count] = cpu::share_of(weight.outputs, worker, workers, kLogitStretch);
    const simd::Block buffer = cpu::block(buffers).row_range(worker * rows, rows);
    for (std::int64_t id = first; id < first + count; id += kLogitStretch) {
      const simd::Block logits =
          buffer.column_range(0, std::min(kLogitStretch, first + count - id));
      product.compute(0, id, logits);
      remove_tokens(bans.removed, id, logits);
      tokens.scan(worker, logits, 0, id);
    }
  });
  return tokens.finish();
}

}  // namespace onmt::ops
