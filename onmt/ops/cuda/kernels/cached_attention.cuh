#pragma once

#include "onmt/ops/cuda/kernels/position_bias.cuh"

// One decoding step's attention, which reads the cache in place through the table of rows.
namespace onmt::ops::gpu {

// An online softmax over some keys, with one lane's chunk of the weighted sum of their values.
struct PartialAttention {
  float peak = kLowest;
  float total = 0;
  Chunk sum{};

  // Takes in other keys, whose weights are `other_total` and whose sum is `other_sum`, both times
  // exp(other_peak).
  __device__ void add(float other_peak, float other_total, const Chunk& other_sum) {
    const float highest = fmaxf(peak, other_peak);
    const float own = __expf(peak - highest);
    const float other = __expf(other_peak - highest);
    peak = highest;
    total = total * own + other_total * other;
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) sum[i] = sum[i] * own + other_sum[i] * other;
  }
};

// A warp takes one head of up to kQueries queries that see the same rows, and reads each row once
// for all of them. Its lanes form teams, each of which holds one key, a chunk to a lane.
template <class T, int kQueries>
__global__ void __launch_bounds__(kAttentionThreads)
    attend_cached(const CachedAttentionArguments a) {
  const int warp = blockIdx.x * (kAttentionThreads / kWarpSize) + threadIdx.x / kWarpSize;
  const int head = warp % a.heads.queries;
  const int parts = (a.group + kQueries - 1) / kQueries;  // Warps for each head of a group.
  const int within_group = warp / a.heads.queries % parts * kQueries;
  const int first = warp / a.heads.queries / parts * a.group + within_group;
  if (first >= a.queries) return;
  const int queries = min(kQueries, a.group - within_group);

  int team_size = 1;
  while (team_size * kChunkSize < a.heads.width) team_size *= 2;
  const int teams = kWarpSize / team_size;
  const int team = threadIdx.x % kWarpSize / team_size;
  const int column = threadIdx.x % team_size * kChunkSize;
  const auto place = [&](int row, int of_head, bool exists) {
    return Place<T>{row, of_head * a.heads.width + column, exists && column < a.heads.width};
  };
  const bool records = a.first_head_weights && head == 0 && column == 0;
  const auto recorded = [&](int q, int n) -> float& {
    return a.first_head_weights[Int64{first + q} * a.longest + n];
  };

  Chunk query[kQueries];
  PartialAttention partial[kQueries];
#pragma unroll
  for (int q = 0; q < kQueries; ++q) query[q] = place(first + q, head, q < queries).read(a.query);

  const int length = a.lengths[first];
  for (int start = 0; start < length; start += teams) {
    const int n = start + team;
    const int row = n < length ? a.rows[Int64{first} * a.longest + n] : 0;
    const Place<T> cached = place(row, head / a.heads.sharing, n < length);
    const Chunk key = cached.read(a.key);
    const Chunk value = cached.read(a.value);
    const float bias = n < length ? bias_at<T>(a.bias, head, n + 1 - length) : minus_infinity();
#pragma unroll
    for (int q = 0; q < kQueries; ++q) {
      float product = 0;
#pragma unroll
      for (int i = 0; i < kChunkSize; ++i) product += query[q][i] * key[i];
      const float score = reduce_lanes(product, team_size, Plus()) * a.heads.scale + bias;
      partial[q].add(score, 1, value);
      if (records && q < queries && n < length) recorded(q, n) = score;
    }
  }

#pragma unroll
  for (int q = 0; q < kQueries; ++q) {
    PartialAttention& all = partial[q];
    for (int bit = team_size; bit < kWarpSize; bit *= 2) {
      all.add(exchange(all.peak, bit), exchange(all.total, bit), exchange(all.sum, bit));
    }
#pragma unroll
    for (int i = 0; i < kChunkSize; ++i) all.sum[i] /= all.total;
    place(first + q, head, q < queries && team == 0).write(a.output, all.sum);

    if (!records || q >= queries) continue;
    for (int n = team; n < a.longest; n += teams) {
      recorded(q, n) = n < length ? __expf(recorded(q, n) - all.peak) / all.total : 0;
    }
  }
}

}  // namespace onmt::ops::gpu
