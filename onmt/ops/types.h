#pragma once

#include <ATen/core/Tensor.h>

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "onmt/ops/update_math.h"

// What operators take and give. Activations are packed: [tokens, width], with no padding.
namespace onmt::ops {

using at::Tensor;

// One use of dropout in one micro-batch. The mask is a function of these fields and the column, so
// the backward pass draws it again instead of storing it, and no way of batching changes it.
struct Dropout {
  float rate = 0;
  std::uint32_t dropout_id = 0;
  Tensor row_keys;              // [tokens] int32, from (update, example, position).
  std::uint64_t batch_key = 0;  // Seeds those GPU kernels that draw their own masks.

  float keep_scale() const { return 1 / (1 - rate); }
};

// A linear layer's weight, [outputs, inputs]. Panels are arranged for decoding on a CPU. Rows are
// the plain layout in fewer bits, which is widened for each use.
struct Matrix {
  enum class Layout { plain, panels, int8_panels, int4_panels, int8_rows, nf4_rows };

  Tensor values;
  Layout layout = Layout::plain;
  std::int64_t outputs = 0;
  Tensor scales;  // [outputs]: what one step of a row is worth. For nf4_rows, [outputs, blocks].
  Tensor sums;    // int8_panels only, [outputs]: each row's sum, to undo the inputs' offset.
  std::int64_t inputs = 0;  // Only if it is quantised.
  bool is_rotated = false;  // See simd/quantized.h.

  bool is_widened() const { return layout == Layout::int8_rows || layout == Layout::nf4_rows; }
};

struct Norm {
  Tensor gain;
  Tensor bias;  // Undefined for RMS norm, which does not centre either.
  float epsilon = 0;
  Tensor gain_gradient;  // fp32 sums to add to; undefined when frozen.
  Tensor bias_gradient;

  bool centres() const { return bias.defined(); }
};

struct Normalized {
  Tensor input;
  Tensor output;
  Tensor mean;         // [tokens, 1] fp32
  Tensor inverse_std;  // [tokens, 1] fp32
};

// The gradients that reach residual + dropout(branch).
struct SumGradient {
  Tensor sum;     // Which is also the residual's.
  Tensor branch;  // Undefined until the dropout's mask has been applied.
};

// A token's sinusoid i has the angle (position + first_position) * exp(i * log_ratio).
struct Sinusoids {
  double log_ratio = 0;
  std::int64_t first_position = 0;
  bool interleaved = false;  // Sines and cosines alternate; otherwise all sines come first.

  bool operator==(const Sinusoids&) const = default;
};

// At most one kind of position is set.
struct Embedding {
  Tensor table;  // [vocabulary, width]
  float scale = 1;
  Tensor learned;  // [positions, width]; tokens past its end share the last row.
  std::optional<Sinusoids> sinusoids;
};

// Where the sentences lie among packed tokens.
struct Segments {
  std::vector<std::int32_t> offsets{0};  // One more than there are sentences.
  Tensor device_offsets;
  std::int64_t longest = 0;

  std::int64_t count() const { return std::ssize(offsets) - 1; }
  std::int64_t length(std::int64_t sentence) const {
    return offsets[sentence + 1] - offsets[sentence];
  }
};

// Terms of self-attention that depend on the distance key - query. At most one kind is set.
struct RelativeTerms {
  Tensor slopes;      // ALiBi: [heads] fp32.
  Tensor bias;        // T5: [buckets, heads], with
  Tensor bucket_of;   //     [2 * reach + 1] int64.
  Tensor embeddings;  // Shaw: [2 * reach + 1, head width], added to keys and to values.
  std::int64_t reach = 0;
  Tensor gradient;  // fp32 sum for `bias` or `embeddings`; undefined when frozen.

  bool any() const { return slopes.defined() || bias.defined() || embeddings.defined(); }
};

struct Heads {
  std::int64_t query = 0;
  std::int64_t key_value = 0;  // Consecutive query heads share one.
  std::int64_t width = 0;
  bool scaled = true;     // T5 leaves the scale of its scores to the weights.
  float scale_width = 0;  // If positive, it stands for `width` in that scale.
  float soft_cap = 0;     // If positive, a score s becomes soft_cap * tanh(s / soft_cap).

  float query_scale() const {
    return scaled ? 1 / std::sqrt(scale_width > 0 ? scale_width : static_cast<float>(width)) : 1;
  }
};

// An SSRU's inputs, or their gradients: [tokens, width] each. A token's state is
// c = f c' + (1 - f) candidate, where f = sigmoid(gate) and c' is the state before it, or 0.
struct Recurrence {
  Tensor candidate;
  Tensor gate;
};

// Where a decoding step finds and leaves its states.
struct RecurrentStep {
  Tensor states;         // [rows, width]
  Tensor previous_rows;  // [hypotheses] int64; not read at position 0.
  Tensor write_rows;
  Tensor positions;
};

// Rotary positions: the angles by which each token turns pairs of elements at a head's start.
struct Rotation {
  Tensor cosines;  // [tokens, pairs] fp32
  Tensor sines;
  std::int64_t head_width = 0;
  bool interleaved = false;  // A pair is two neighbours; otherwise it lies in the two halves.
};

struct Attention {
  Heads heads;
  const Segments* queries = nullptr;
  const Segments* keys = nullptr;
  bool causal = false;
  std::int64_t window = 0;  // If positive, only keys nearer than this are seen.
  Dropout dropout;
  RelativeTerms relative;
};

// Each is [tokens, heads * width], and may be a range of a wider tensor's columns.
struct QueryKeyValue {
  Tensor query;
  Tensor key;
  Tensor value;
};

struct Attended {
  Tensor output;
  std::vector<Tensor> state;  // Whatever the kernel wants back for the backward pass.
};

// One decoding step's attention. Each query names the cache rows that it sees, oldest first, so
// beams are reordered by rewriting this table and the cache never moves.
struct CachedAttention {
  Heads heads;
  Tensor rows;     // [queries, longest] int32; entries past a query's length are any valid row.
  Tensor lengths;  // [queries] int32
  bool consecutive = false;  // Whether each query sees a run of neighbouring rows.
  std::int64_t group = 1;    // Each run of this many queries sees the same rows.
  RelativeTerms relative;
  Tensor first_head_weights;  // If defined, receives [queries, longest] fp32.
};

// The loss of two copies of one token, whose predictions are p and q:
//   (1 - second_share) CE(p) + second_share CE(q) + forward KL(p || q) + reverse KL(q || p)
struct Consistency {
  float second_share = 0;
  float forward = 0;
  float reverse = 0;
};

// Tokens that a step may not choose. Both are int64, and may be undefined.
struct Bans {
  static constexpr float kRemovedLogit = -1e4;  // Still finite in fp16.

  Tensor removed;  // [count]: taken out of the distribution, so that the other tokens gain.
  Tensor skipped;  // [rows, count]: these keep their share, but rank last. -1 fills up a row.
};

struct BestTokens {
  // A CPU finds more than this many by sorting, which is slower and rounds otherwise.
  static constexpr std::int64_t kMostInShortList = 128;

  Tensor log_probs;  // [rows, k] fp32, best first.
  Tensor ids;        // [rows, k] int64
};

// One AdamW update of flat fp32 buffers.
struct AdamStep {
  Tensor weights;
  Tensor gradient;
  Tensor mean;
  Tensor square;
  Tensor working;  // The weights' 16-bit copy; undefined in fp32.
  Tensor average;  // If defined, it moves towards the new weights by `average_share`.
  double average_share = 0;
  double gradient_divisor = 1;  // Undoes the loss scale, and clips.
  std::int64_t count = 1;       // Of updates, with this one.
  double rate = 0;
  double beta1 = 0;
  double beta2 = 0;
  double epsilon = 0;
  double weight_decay = 0;
};

// Adam's state for a flat gradient: fp32, or if there are scales, the codes of update_math.h.
struct AdamMoments {
  Tensor mean;
  Tensor square;
  Tensor scales;  // [blocks, 2] fp32
  std::uint32_t rounding_key = 0;
};

// Adafactor's state for one matrix, all fp32. A vector is a matrix of one row.
struct FactoredMoments {
  Tensor mean;     // Undefined without momentum.
  Tensor rows;     // Averages of each row's sum of squared gradients,
  Tensor columns;  // and of each column's.
};

// One step of flat weights against a direction.
struct Descent {
  Tensor weights;    // fp32, or bf16 that is rounded at random.
  Tensor direction;  // fp32; it is left at 0.
  Tensor working;    // The 16-bit copy of fp32 weights, if there is one.
  Tensor average;    // fp32, if there is one.
  Tensor factor;     // If defined, [1] fp32 that multiplies the rate.
  DescentRates rates{};
  std::uint32_t rounding_key = 0;
};

}  // namespace onmt::ops
