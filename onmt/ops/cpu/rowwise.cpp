#include <ATen/ATen.h>

#include "onmt/ops/cpu/bridge.h"
#include "onmt/ops/cpu/cpu_kernels.h"
#include "onmt/ops/cpu/simd/consistency.h"
#include "onmt/ops/sinusoids.h"

namespace onmt::ops {
namespace {

using cpu::block;

// Threads that share columns cut them at cache lines.
constexpr std::int64_t kLine = 16;

simd::NormRows norm_rows(const Norm& norm, const Normalized& statistics, std::int64_t first) {
  return {block(norm.gain), block(norm.bias), statistics.mean.data_ptr<float>() + first,
          statistics.inverse_std.data_ptr<float>() + first};
}

constexpr std::int64_t kKeptPositions = 256;

// Those of the first `count` positions. Every sentence and step wants the same, so a thread keeps
// them, like its other scratch memory outside of tensors.
Tensor kept_sinusoids(std::int64_t count, std::int64_t width, const Sinusoids& layout) {
  static thread_local std::pair<std::int64_t, Sinusoids> kind;
  static thread_local std::vector<float> kept;
  if (kind != std::pair(width, layout)) kept.clear();
  kind = {width, layout};
  if (const std::int64_t known = std::ssize(kept) / width; known < count) {
    const Tensor more = sinusoids(at::arange(known, count), width, layout);
    kept.insert(kept.end(), more.data_ptr<float>(), more.data_ptr<float>() + more.numel());
  }
  return at::from_blob(kept.data(), {count, width});
}

bool is_gated_by_sigmoid(Activation activation) {
  return activation == Activation::gated_silu || activation == Activation::gated_gelu_tanh;
}

}  // namespace

void CpuKernels::add_rows_(const Tensor& sum, const Tensor& x) const {
  scatter_rows_(sum, {}, x, 1);
}

void CpuKernels::scatter_rows_(const Tensor& table, const Tensor& ids, const Tensor& x,
                               float scale) const {
  // By columns, so that each sum has one thread and one order.
  const std::int64_t workers = cpu::workers_for(x.numel());
  run(workers, [&](std::int64_t worker) {
    const auto [first, count] = cpu::share_of(x.size(1), worker, workers, kLine);
    simd::add_rows(block(x).column_range(first, count),
                   ids.defined() ? ids.data_ptr<std::int64_t>() : nullptr, scale,
                   block(table).column_range(first, count));
  });
}

void CpuKernels::copy_rows_(const Tensor& table, const Tensor& ids, const Tensor& x) const {
  share(x.size(0), x.size(1), [&](std::int64_t first, std::int64_t count) {
    simd::copy_rows(block(x).row_range(first, count), ids.data_ptr<std::int64_t>() + first,
                    block(table));
  });
}

// Never takes more memory than the portable version, which a rehearsal runs.
Tensor CpuKernels::embed(const Embedding& embedding, const Tensor& ids,
                         const Tensor& positions) const {
  if (shapes_only_ || !embedding.sinusoids || ids.numel() == 0)
    return Kernels::embed(embedding, ids, positions);
  const std::int64_t count = positions.max().item<std::int64_t>() + 1;
  if (count > kKeptPositions) return Kernels::embed(embedding, ids, positions);
  const Tensor& table = embedding.table;
  const Tensor rows = kept_sinusoids(count, table.size(1), *embedding.sinusoids);
  return Kernels::embed({table, embedding.scale, rows.to(table.scalar_type())}, ids, positions);
}

Normalized CpuKernels::normalize(const Tensor& x, const Norm& norm) const {
  const auto fp32 = x.options().dtype(at::kFloat);
  Normalized result{x, allocate(x.sizes(), x.options()), allocate({x.size(0), 1}, fp32),
                    allocate({x.size(0), 1}, fp32)};
  share(x.size(0), x.size(1), [&](std::int64_t first, std::int64_t count) {
    simd::normalize(block(x).row_range(first, count), norm_rows(norm, result, first), norm.epsilon,
                    block(result.output).row_range(first, count));
  });
  return result;
}

Tensor CpuKernels::normalize_backward(const Tensor& gradient, const Normalized& normalized,
                                      const Norm& norm, const Tensor& residual) const {
  const Tensor& x = normalized.input;
  const std::int64_t width = x.size(1);
  const std::int64_t workers = cpu::workers_for(x.numel());
  Tensor out = allocate(x.sizes(), x.options());
  const Tensor sums = at::zeros({workers, 2 * width}, x.options().dtype(at::kFloat));
  run(workers, [&](std::int64_t worker) {
    const cpu::Share share = cpu::share_of(x.size(0), worker, workers);
    const auto rows = [&](const Tensor& t) { return block(t).row_range(share.first, share.count); };
    simd::normalize_backward(rows(gradient), rows(x), norm_rows(norm, normalized, share.first),
                             rows(residual), rows(out),
                             sums.data_ptr<float>() + worker * 2 * width);
  });
  if (norm.gain_gradient.defined()) add_rows_(norm.gain_gradient, sums.narrow(1, 0, width));
  if (norm.bias_gradient.defined()) add_rows_(norm.bias_gradient, sums.narrow(1, width, width));
  return out;
}

Tensor CpuKernels::dropout(const Tensor& x, const Dropout& dropout, const Tensor& residual) const {
  if (dropout.rate == 0 && !residual.defined()) return x;
  Tensor out = allocate(x.sizes(), x.options());
  share(x.size(0), x.size(1), [&](std::int64_t first, std::int64_t count) {
    const auto rows = [&](const Tensor& t) { return block(t).row_range(first, count); };
    simd::dropout(rows(x), cpu::mask(dropout, first), /*relu=*/false, rows(residual), rows(out));
  });
  return out;
}

Tensor CpuKernels::activate(const Tensor& x, Activation activation, const Dropout& dropout) const {
  if (!is_gated_by_sigmoid(activation)) return Kernels::activate(x, activation, dropout);
  const Tensor out = allocate({x.size(0), x.size(1) / 2}, x.options());
  share(x.size(0), x.size(1), [&](std::int64_t first, std::int64_t count) {
    simd::gate(block(x).row_range(first, count), is_silu(activation),
               block(out).row_range(first, count));
  });
  return this->dropout(out, dropout, {});
}

Tensor CpuKernels::activate_backward(const Tensor& gradient, const Tensor& x, Activation activation,
                                     const Dropout& dropout) const {
  if (!is_gated_by_sigmoid(activation))
    return Kernels::activate_backward(gradient, x, activation, dropout);
  const Tensor kept = this->dropout(gradient, dropout, {});
  Tensor out = allocate(x.sizes(), x.options());
  share(x.size(0), x.size(1), [&](std::int64_t first, std::int64_t count) {
    const auto rows = [&](const Tensor& t) { return block(t).row_range(first, count); };
    simd::gate_backward(rows(kept), rows(x), is_silu(activation), rows(out));
  });
  return out;
}

void CpuKernels::rotate_(const Tensor& x, const Rotation& rotation, bool inverse) const {
  if (rotation.interleaved) return Kernels::rotate_(x, rotation, inverse);
  share(x.size(0), x.size(1), [&](std::int64_t first, std::int64_t count) {
    const auto rows = [&](const Tensor& t) { return block(t).row_range(first, count); };
    simd::rotate(rows(x), rotation.head_width, rows(rotation.cosines), rows(rotation.sines),
                 inverse ? -1 : 1);
  });
}

void CpuKernels::relu_dropout_(const Tensor& x, const Dropout& dropout) const {
  share(x.size(0), x.size(1), [&](std::int64_t first, std::int64_t count) {
    const simd::Block rows = block(x).row_range(first, count);
    simd::dropout(rows, cpu::mask(dropout, first), /*relu=*/true, {}, rows);
  });
}

void CpuKernels::relu_dropout_backward_(const Tensor& gradient, const Tensor& output,
                                        const Dropout& dropout) const {
  share(output.size(0), output.size(1), [&](std::int64_t first, std::int64_t count) {
    simd::relu_backward(block(gradient).row_range(first, count),
                        block(output).row_range(first, count), dropout.keep_scale());
  });
}

Tensor CpuKernels::cross_entropy_(const Tensor& logits, const Tensor& targets, float smoothing,
                                  std::optional<float> gradient_scale) const {
  Tensor statistics = allocate({logits.size(0), 3}, logits.options().dtype(at::kFloat));
  share(logits.size(0), logits.size(1), [&](std::int64_t first, std::int64_t count) {
    simd::cross_entropy(
        block(logits).row_range(first, count), targets.data_ptr<std::int64_t>() + first, smoothing,
        gradient_scale ? &*gradient_scale : nullptr, statistics.data_ptr<float>() + first * 3);
  });
  return statistics;
}

Tensor CpuKernels::consistency_loss_(const Tensor& logits, const Tensor& targets, float smoothing,
                                     const Consistency& consistency, float gradient_scale) const {
  const std::int64_t tokens = targets.size(0);
  const simd::CopyWeights weights{consistency.second_share, consistency.forward,
                                  consistency.reverse};
  Tensor statistics = allocate({tokens, 4}, logits.options().dtype(at::kFloat));
  share(tokens, 2 * logits.size(1), [&](std::int64_t first, std::int64_t count) {
    simd::consistency_loss(block(logits).row_range(first, count),
                           block(logits).row_range(tokens + first, count),
                           targets.data_ptr<std::int64_t>() + first, smoothing, weights,
                           gradient_scale, statistics.data_ptr<float>() + first * 4);
  });
  return statistics;
}

std::int64_t CpuKernels::loss_shard_rows(std::int64_t vocabulary, at::ScalarType /*dtype*/,
                                         bool /*is_frugal*/) const {
  // Logits that stay in the last-level cache, yet enough rows to pay for packing the weight.
  constexpr std::int64_t kShardBytes = 16 << 20;
  constexpr std::int64_t kFewestRows = 384;
  return std::max(kShardBytes / (vocabulary * 4), kFewestRows);
}

}  // namespace onmt::ops
