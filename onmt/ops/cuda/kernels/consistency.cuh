#pragma once

#include "onmt/ops/cuda/kernels/vocabulary.cuh"

namespace onmt::ops::gpu {

// What one copy's row of logits comes to.
struct CopyLoss {
  float log_sum;
  float smoothed;
  float plain;
  bool is_correct;
};

// The whole block must call it.
template <class T>
__device__ CopyLoss copy_loss(const T* logits, int target, const ConsistencyArguments& a) {
  const float target_logit = to_float(logits[target]);
  LogSumExp softmax;
  float sum = 0;
  for (int column = threadIdx.x * kChunkSize; column < a.vocabulary;
       column += blockDim.x * kChunkSize) {
    const Chunk x = without_padding(load(logits + column), a.vocabulary - column);
    softmax.add(x, a.vocabulary - column);
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) sum += x[i];
  }
  softmax = reduce_block(softmax, Plus());
  const float mean_logit = reduce_block(sum, Plus()) / static_cast<float>(a.vocabulary);
  const float log_sum = softmax.value();
  const float plain = log_sum - target_logit;
  return {log_sum, plain + a.smoothing * (target_logit - mean_logit), plain,
          target_logit >= softmax.peak};
}

// A block takes both copies of one token, and overwrites their logits with the gradients.
template <class T>
__global__ void __launch_bounds__(kMostRowThreads) consistency_loss(const ConsistencyArguments a) {
  T* first_row = row_of<T>(a.logits, blockIdx.x);
  T* second_row = row_of<T>(a.logits, gridDim.x + blockIdx.x);
  const int target = static_cast<int>(a.targets[blockIdx.x]);
  const int start = threadIdx.x * kChunkSize;
  const int stride = blockDim.x * kChunkSize;
  const CopyLoss first = copy_loss(first_row, target, a);
  const CopyLoss second = copy_loss(second_row, target, a);

  float forward_kl = 0;
  float reverse_kl = 0;
  for (int column = start; column < a.vocabulary; column += stride) {
    const int count = a.vocabulary - column;
    const Chunk x = load(first_row + column);
    const Chunk y = load(second_row + column);
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) {
      if (i >= count) continue;
      const float log_p = x[i] - first.log_sum;
      const float log_q = y[i] - second.log_sum;
      forward_kl += __expf(log_p) * (log_p - log_q);
      reverse_kl += __expf(log_q) * (log_q - log_p);
    }
  }
  forward_kl = reduce_block(forward_kl, Plus());
  reverse_kl = reduce_block(reverse_kl, Plus());
  if (threadIdx.x == 0) {
    float* statistics = a.statistics + 4 * Int64{blockIdx.x};
    statistics[0] = first.smoothed + a.second_share * (second.smoothed - first.smoothed);
    statistics[3] = a.forward * forward_kl + a.reverse * reverse_kl;
    statistics[1] = first.plain;
    statistics[2] = first.is_correct ? 1 : 0;
  }

  const float share = a.smoothing / static_cast<float>(a.vocabulary);
  for (int column = start; column < a.vocabulary; column += stride) {
    const int count = a.vocabulary - column;
    Chunk x = load(first_row + column);
    Chunk y = load(second_row + column);
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) {
      const float wanted = column + i == target ? share + 1 - a.smoothing : share;
      const float log_p = x[i] - first.log_sum;
      const float log_q = y[i] - second.log_sum;
      const float p = __expf(log_p);
      const float q = __expf(log_q);
      x[i] = a.gradient_scale * ((1 - a.second_share) * (p - wanted) + a.reverse * (p - q) +
                                 a.forward * p * (log_p - log_q - forward_kl));
      y[i] = a.gradient_scale * (a.second_share * (q - wanted) + a.forward * (q - p) +
                                 a.reverse * q * (log_q - log_p - reverse_kl));
    }
    store(first_row + column, without_padding(x, count));
    store(second_row + column, without_padding(y, count));
  }
}

}  // namespace onmt::ops::gpu
