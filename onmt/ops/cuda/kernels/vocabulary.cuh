#pragma once

#include "onmt/ops/cuda/kernels/common.cuh"

// The kernels that follow the generator. A block takes one row of logits, and its threads take
// turns at the row's chunks.
namespace onmt::ops::gpu {

// A vocabulary may end inside a chunk, whose other columns are padding. That counts as 0 when it is
// read, and its gradient is 0.
__device__ inline Chunk without_padding(Chunk x, int count) {
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) x[i] = i < count ? x[i] : 0;
  return x;
}

// A softmax's denominator, taken in one pass: exp(peak) * total.
struct LogSumExp {
  float peak = kLowest;
  float total = 0;

  __device__ LogSumExp operator+(LogSumExp other) const {
    const float highest = fmaxf(peak, other.peak);
    return {highest, total * __expf(peak - highest) + other.total * __expf(other.peak - highest)};
  }

  __device__ void add(const Chunk& logits, int count) {
    float highest = peak;
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) {
      if (i < count) highest = fmaxf(highest, logits[i]);
    }
    total *= __expf(peak - highest);
    peak = highest;
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) {
      if (i < count) total += __expf(logits[i] - highest);
    }
  }

  __device__ float value() const { return peak + logf(total); }
};

// Cross-entropy with label smoothing. Its gradient may overwrite the logits.
template <class T>
__global__ void __launch_bounds__(kMostRowThreads) cross_entropy(const CrossEntropyArguments a) {
  const T* logits = row_of<T>(a.logits, blockIdx.x);
  const int target = static_cast<int>(a.targets[blockIdx.x]);
  const float target_logit = to_float(logits[target]);
  const int first = threadIdx.x * kChunkSize;
  const int stride = blockDim.x * kChunkSize;

  LogSumExp softmax;
  float sum = 0;
  for (int column = first; column < a.vocabulary; column += stride) {
    const Chunk x = without_padding(load(logits + column), a.vocabulary - column);
    softmax.add(x, a.vocabulary - column);
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) sum += x[i];
  }
  softmax = reduce_block(softmax, Plus());
  sum = reduce_block(sum, Plus());
  const float log_sum = softmax.value();
  const auto vocabulary = static_cast<float>(a.vocabulary);
  if (threadIdx.x == 0) {
    const float plain = log_sum - target_logit;
    float* statistics = a.statistics + 3 * Int64{blockIdx.x};
    statistics[0] = plain + a.smoothing * (log_sum - sum / vocabulary - plain);
    statistics[1] = plain;
    statistics[2] = target_logit >= softmax.peak ? 1 : 0;
  }

  if (!a.grad_logits.data) return;
  const float share = a.smoothing / vocabulary;
  for (int column = first; column < a.vocabulary; column += stride) {
    Chunk x = load(logits + column);
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) {
      const float wanted = column + i == target ? share + 1 - a.smoothing : share;
      x[i] = (__expf(x[i] - log_sum) - wanted) * a.gradient_scale;
    }
    store(row_of<T>(a.grad_logits, blockIdx.x) + column, without_padding(x, a.vocabulary - column));
  }
}

// Of two equal logits the lower id wins, so that the order is total.
struct Candidate {
  static constexpr int kNone = 0x7fffffff;

  float logit;
  int id;

  __device__ static Candidate none() { return {minus_infinity(), kNone}; }

  __device__ bool beats(Candidate other) const {
    return logit > other.logit || (logit == other.logit && id < other.id);
  }
};

struct Better {
  __device__ Candidate operator()(Candidate a, Candidate b) const { return b.beats(a) ? b : a; }
};

// Improves `best` by a chunk of logits, leaving out the row's skipped tokens and all that are not
// worse than `ceiling`.
__device__ inline void consider(const BestTokensArguments& a, const Chunk& logits, int column,
                                Candidate ceiling, Candidate& best) {
#pragma unroll
  for (int i = 0; i < kChunkSize; ++i) {
    const Candidate token{logits[i], column + i};
    bool wins = token.id < a.vocabulary && token.beats(best) && ceiling.beats(token);
    for (int n = 0; wins && n < a.skipped_count; ++n) {
      wins = a.skipped[Int64{blockIdx.x} * a.skipped_count + n] != token.id;
    }
    if (wins) best = token;
  }
}

// Log-softmax + banned tokens + top-k. Each thread remembers only its best token. When that is
// taken, the block looks through that one thread's chunks for its next best.
template <class T>
__global__ void __launch_bounds__(kMostRowThreads) best_tokens(const BestTokensArguments a) {
  T* logits = row_of<T>(a.logits, blockIdx.x);
  for (int n = threadIdx.x; n < a.removed_count; n += blockDim.x) {
    logits[a.removed[n]] = from_float<T>(a.removed_logit);
  }
  __syncthreads();

  const int stride = blockDim.x * kChunkSize;
  const Candidate above_all{-minus_infinity(), -1};
  Candidate own = Candidate::none();
  LogSumExp softmax;
  for (int column = threadIdx.x * kChunkSize; column < a.vocabulary; column += stride) {
    const Chunk x = load(logits + column);
    softmax.add(x, a.vocabulary - column);
    consider(a, x, column, above_all, own);
  }
  const float log_sum = reduce_block(softmax, Plus()).value();

  for (int rank = 0; rank < a.k; ++rank) {
    const Candidate best = reduce_block(own, Better());
    if (threadIdx.x == 0) {
      // If no token is left, as when all are NaN, the id must still be one that exists.
      a.ids[Int64{blockIdx.x} * a.k + rank] = best.id == Candidate::kNone ? 0 : best.id;
      a.log_probs[Int64{blockIdx.x} * a.k + rank] = best.logit - log_sum;
    }
    if (rank + 1 == a.k) break;

    const unsigned owner = best.id / kChunkSize % blockDim.x;
    Candidate next = Candidate::none();
    for (int column = owner * kChunkSize + threadIdx.x * stride; column < a.vocabulary;
         column += stride * blockDim.x) {
      consider(a, load(logits + column), column, best, next);
    }
    next = reduce_block(next, Better());
    if (threadIdx.x == owner) own = next;
  }
}

}  // namespace onmt::ops::gpu
