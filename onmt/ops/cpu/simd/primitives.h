#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

// Single-threaded vector code over plain memory, compiled for several instruction sets and chosen
// at run time. 16-bit operands are widened as they are read, and all arithmetic is fp32.
namespace onmt::ops::simd {

enum class Element { f32, f16, bf16 };

// A strided matrix that someone else owns. Strides count elements. Only the operands of a GEMM
// may have a column stride other than 1, and then their row stride is 1.
struct Block {
  void* data = nullptr;  // Null stands for an absent operand.
  Element element = Element::f32;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;

  explicit operator bool() const { return data != nullptr; }

  void* at(std::int64_t row, std::int64_t column = 0) const {
    const std::int64_t size = element == Element::f32 ? 4 : 2;
    return static_cast<std::byte*>(data) + (row * row_stride + column * column_stride) * size;
  }
  Block row_range(std::int64_t first, std::int64_t count) const {
    return {data ? at(first) : nullptr, element, count, columns, row_stride, column_stride};
  }
  Block column_range(std::int64_t first, std::int64_t count) const {
    return {data ? at(0, first) : nullptr, element, rows, count, row_stride, column_stride};
  }
  Block transposed() const { return {data, element, columns, rows, column_stride, row_stride}; }
};

struct Mask {
  float rate = 0;
  std::uint32_t dropout_id = 0;
  const std::int32_t* row_keys = nullptr;  // Starts at the block's first row.
};

// ---- GEMMs. Each output is summed in the order of k, whatever the shapes and threads, so a
// ---- row's result never depends on the other rows.

// Columns in one panel of a packed matrix.
std::int64_t panel_width();

// out = a b + start, where `start` is absent, `out` itself, or one row for all (row stride 0).
void multiply(const Block& a, const Block& b, const Block& start, const Block& out);

// b [k, n] as fp32 panels [n / panel_width][k][panel_width], padded with zeros.
void pack_panels(const Block& b, float* panels);

// out = a b + bias, for an fp32 `a` and `out` whose rows are contiguous.
void multiply_packed(const Block& a, const float* panels, const float* bias, const Block& out);

// ---- Rows.

struct NormRows {
  Block gain;
  Block bias;  // Absent for RMS norm.
  float* mean = nullptr;
  float* inverse_std = nullptr;
};

void normalize(const Block& x, const NormRows& norm, float epsilon, const Block& out);

// `sums` is [2, width]: the gain's gradient, then the bias's.
void normalize_backward(const Block& gradient, const Block& x, const NormRows& norm,
                        const Block& residual, const Block& out, float* sums);

// out = dropout(relu ? max(x, 0) : x) + residual
void dropout(const Block& x, const Mask& mask, bool relu, const Block& residual, const Block& out);

// out = f(x's first half) * its second half, where f is SiLU, or else GELU by tanh.
void gate(const Block& x, bool is_silu, const Block& out);
void gate_backward(const Block& gradient, const Block& x, bool is_silu, const Block& out);

// Turns the first 2 * cosines.columns elements of each head. `sign` is -1 to turn them back.
void rotate(const Block& x, std::int64_t head_width, const Block& cosines, const Block& sines,
            float sign);

// gradient = output > 0 ? gradient * scale : 0
void relu_backward(const Block& gradient, const Block& output, float scale);

// table[ids[row]] = x[row]
void copy_rows(const Block& x, const std::int64_t* ids, const Block& table);

// sum[ids ? ids[row] : 0] += scale * x[row], for an fp32 sum.
void add_rows(const Block& x, const std::int64_t* ids, float scale, const Block& sum);

// `statistics` is [rows, 3]. A null `gradient_scale` leaves the logits as they are.
void cross_entropy(const Block& logits, const std::int64_t* targets, float smoothing,
                   const float* gradient_scale, float* statistics);

// Logits are read a stretch of this many at a time, so they need not all exist at once.
inline constexpr std::int64_t kLogitStretch = 256;

// The k best logits of some rows so far, best first. Ties go to the one that came first.
struct Shortlists {
  std::int64_t k = 0;
  float* logits = nullptr;      // [rows, k]; minus infinity at the start.
  std::int64_t* ids = nullptr;  // [rows, k]

  void offer(std::int64_t row, float logit, std::int64_t id) const {
    std::int64_t place = row * k + k - 1;
    if (!(logit > logits[place])) return;
    for (; place > row * k && logits[place - 1] < logit; --place) {
      logits[place] = logits[place - 1];
      ids[place] = ids[place - 1];
    }
    logits[place] = logit;
    ids[place] = id;
  }
};

// All that a softmax needs to know of each stretch: [rows, count] each.
struct Stretches {
  std::int64_t count = 0;
  float* peaks = nullptr;
  float* masses = nullptr;  // Sums of exp(logit - peak).
};

// `logits` holds whole stretches, from the token `first_id` on, of the rows from `first_row` on.
void scan_logits(const Block& logits, std::int64_t first_row, std::int64_t first_id,
                 const Shortlists& best, const Stretches& stretches);

// The logarithm of a row's softmax denominator.
float log_normalizer(const Stretches& stretches, std::int64_t row);

// ---- Attention, for one sentence and the query heads that share one key head.

struct HeadGroup {
  Block query;  // [queries, heads in the group * width]
  Block key;    // [keys, width]
  Block value;
};

// What is added to a score for the distance key - query: ALiBi's slopes, or T5's table.
struct PositionBias {
  const float* slopes = nullptr;            // [heads]
  const float* table = nullptr;             // [buckets, heads], with
  const std::int64_t* bucket_of = nullptr;  // [2 * reach + 1]
  std::int64_t reach = 0;
  std::int64_t heads = 0;
  float* gradient = nullptr;  // A sum, laid out like the table; null if none is wanted.

  explicit operator bool() const { return slopes != nullptr || table != nullptr; }

  std::int64_t entry(std::int64_t head, std::int64_t distance) const {
    return bucket_of[std::clamp(distance, -reach, reach) + reach] * heads + head;
  }
  float at(std::int64_t head, std::int64_t distance) const {
    return table ? table[entry(head, distance)]
                 : -slopes[head] * static_cast<float>(std::max(distance, -distance));
  }
};

struct HeadRule {
  float scale = 1;  // Of the queries.
  PositionBias bias;
  bool causal = false;
  std::int64_t window = 0;
  Mask mask;
  std::int64_t first_head = 0;
  float soft_cap = 0;
};

// Floats of workspace that either direction needs.
std::int64_t attention_workspace(std::int64_t keys, std::int64_t width, bool backward);

void attend(const HeadGroup& inputs, const HeadRule& rule, const Block& out, float* workspace);
void attend_backward(const Block& gradient, const HeadGroup& inputs, const HeadRule& rule,
                     const HeadGroup& gradients, float* workspace);

// What one query of a decoding step sees. It stands at the last of these rows.
struct CachedRule {
  std::int64_t width = 0;  // Of a head.
  float scale = 1;
  PositionBias bias;
  const std::int32_t* rows = nullptr;
  std::int64_t count = 0;
  float soft_cap = 0;
  std::span<const std::int32_t> upcoming;  // The next query's rows, to fetch meanwhile.
};

// One query row, with all its heads, against the listed rows of the cache.
void attend_cached(const HeadGroup& inputs, const CachedRule& rule, const Block& out,
                   float* first_head_weights);

}  // namespace onmt::ops::simd
