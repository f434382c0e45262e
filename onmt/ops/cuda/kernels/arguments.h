#pragma once

#include "onmt/ops/activation.h"

// What the host and our GPU kernels agree on: each kernel's one argument, and its shared memory.
// NVRTC has no standard library, so only built-in types appear. A null pointer is an operand that
// is not there.
namespace onmt::ops::gpu {

using Int64 = long long;

inline constexpr int kWarpSize = 32;

// A thread reads this many neighbouring elements at once: 16 bytes of a 16-bit type.
inline constexpr int kChunkSize = 8;

// Threads in a block: of the kernels that give each thread one chunk, and at most of those that
// give each block one row.
inline constexpr int kElementwiseThreads = 256;
inline constexpr int kMostRowThreads = 512;

// Shared memory for a reduction over a block: 16 bytes for each warp.
inline constexpr int kReductionBytes = 16 * kMostRowThreads / kWarpSize;

// A matrix whose rows are contiguous. Its type is the kernel's, unless a comment says fp32. See
// KernelCall::rows for where they must lie.
struct Rows {
  void* data;
  Int64 stride;  // In elements.
};

// See dropout_hash.h. Without keys, nothing is dropped.
struct Mask {
  const int* row_keys;
  unsigned dropout_id;
  int threshold;
  float keep_scale;
};

struct EmbeddingArguments {
  Rows table;
  const Int64* ids;
  const Int64* positions;
  Rows learned;
  Rows output;
  int rows;
  int width;
  float scale;
  int last_learned;  // The last row of `learned`.
  bool has_sinusoids;
  bool interleaved;
  int first_position;
  float log_ratio;  // Of one frequency to the one before.
};

struct DropoutArguments {
  Rows input;
  Mask mask;
  Rows residual;
  Rows output;
  int rows;
  int width;
};

struct NormArguments {
  Rows branch;
  Mask mask;
  Rows residual;
  Rows gain;
  Rows bias;  // Null for RMS norm.
  Rows sum;   // Null if it would equal `branch`.
  Rows output;
  float* mean;
  float* inverse_std;
  int width;
  float epsilon;
};

struct NormBackwardArguments {
  Rows grad_output;
  Rows sum;
  const float* mean;  // Null for RMS norm.
  const float* inverse_std;
  Rows gain;
  Rows grad_residual;
  Mask mask;
  Rows grad_sum;
  Rows grad_branch;
  float* grad_gain;
  float* grad_bias;
  int rows;
  int width;
};

struct ActivationArguments {
  Rows input;
  Rows grad_output;  // Backward only.
  Rows result;       // The output, or the input's gradient. It may be one of the two above.
  Mask mask;
  Activation activation;
  int rows;
  int width;  // Of the output.
};

// A term of the attention score that depends on the head and on the distance key - query.
struct PositionBias {
  const float* slopes;  // ALiBi: [heads]
  Rows table;           // T5: [buckets, heads]
  const Int64* bucket_of;
  int reach;
};

struct HeadLayout {
  int queries;
  int sharing;  // Query heads for each key head.
  int width;
  float scale;  // Of the scores.
};

struct AttentionArguments {
  Rows query;
  Rows key;
  Rows value;
  Rows output;
  float* log_sum_exp;  // [query tokens, heads]
  const int* query_offsets;
  const int* key_offsets;
  HeadLayout heads;
  bool causal;
  int window;
  Mask mask;
  PositionBias bias;
};

struct AttentionBackwardArguments {
  AttentionArguments forward;
  Rows grad_output;
  Rows grad_query;
  Rows grad_key;
  Rows grad_value;
  Rows partial_grad_query;  // fp32; needed only if a sentence has more than one tile of keys.
  float* grad_bias;         // [buckets, heads]
};

// Attention works on tiles of this many queries and as many keys.
inline constexpr int kTileSize = 32;
inline constexpr int kAttentionThreads = 128;

// Shared memory for one tile's rows in fp32. Four spare columns spread the rows over the banks.
constexpr int tile_bytes(int columns) { return kTileSize * (columns + 4) * 4; }

constexpr int attention_bytes(int width) { return 3 * tile_bytes(width) + tile_bytes(kTileSize); }

constexpr int attention_backward_bytes(int width) {
  return 4 * tile_bytes(width) + 2 * tile_bytes(kTileSize);
}

struct CachedAttentionArguments {
  Rows query;
  Rows key;
  Rows value;
  Rows output;
  const int* rows;  // [queries, longest]
  const int* lengths;
  float* first_head_weights;  // [queries, longest]
  HeadLayout heads;
  PositionBias bias;
  int queries;
  int longest;
  int group;  // Neighbouring queries that see the same rows.
};

struct CrossEntropyArguments {
  Rows logits;
  const Int64* targets;
  Rows grad_logits;
  float* statistics;  // [rows, 3]
  int vocabulary;
  float smoothing;
  float gradient_scale;
};

struct ConsistencyArguments {
  Rows logits;  // One view's row for each block, and then the other's.
  const Int64* targets;
  float* statistics;  // [blocks, 3]
  int vocabulary;
  float smoothing;
  float second_share;
  float forward;
  float reverse;
  float gradient_scale;
};

struct BestTokensArguments {
  Rows logits;
  const Int64* removed;  // [removed_count]
  const Int64* skipped;  // [rows, skipped_count]
  float* log_probs;      // [rows, k]
  Int64* ids;            // [rows, k]
  int vocabulary;
  int k;
  int removed_count;
  int skipped_count;
  float removed_logit;
};

inline constexpr int kAdamWeightsPerThread = 4;

struct AdamArguments {
  float* weights;
  float* gradient;
  float* mean;
  float* square;
  float* average;
  Rows working;
  Int64 size;
  float gradient_scale;
  float mean_share;    // 1 - beta1
  float square_share;  // 1 - beta2
  float step_size;     // The rate over the mean's bias correction.
  float square_correction;
  float epsilon;
  float decay;
  float average_share;
};

}  // namespace onmt::ops::gpu
