#pragma once

#include "onmt/ops/cuda/kernels/position_bias.cuh"
#include "onmt/ops/cuda/kernels/tile.cuh"

// Attention for packed sentences, after Dao et al.'s FlashAttention, but in tiles of 32 x 32 on the
// plain fp32 cores. A typical sentence is one such tile, where the tensor cores' tiles of 128 would
// be mostly padding. Heads are at most kWidth wide.
namespace onmt::ops::gpu {

// One sentence: where it lies, and which of its keys each query sees. Positions count from its
// start.
template <class T>
class Sentence {
 public:
  __device__ Sentence(const AttentionArguments& a, int index)
      : first_query(a.query_offsets[index]),
        queries(a.query_offsets[index + 1] - first_query),
        first_key(a.key_offsets[index]),
        keys(a.key_offsets[index + 1] - first_key),
        a_(a) {}

  template <class Element = T>
  __device__ Window<Element> queries_from(int position, Rows matrix, int head) const {
    return {matrix, first_query + position, queries - position, head, a_.heads.width};
  }
  __device__ Window<T> keys_from(int position, Rows matrix, int key_head) const {
    return {matrix, first_key + position, keys - position, key_head, a_.heads.width};
  }

  // Where the first and the last tile of keys start that the tile of queries from `query` sees.
  __device__ int first_tile(int query) const {
    return a_.window > 0 ? max(query - a_.window + 1, 0) / kTileSize * kTileSize : 0;
  }
  __device__ int last_tile(int query) const {
    const int ahead = a_.causal ? 0 : a_.window > 0 ? min(a_.window - 1, keys) : keys;
    return min(query + kTileSize - 1 + ahead, keys - 1) / kTileSize * kTileSize;
  }

  // The product of a query and a key as the softmax takes it.
  __device__ float score(float product, int head, int query, int key) const {
    const int distance = key - query;
    const bool hidden = query >= queries || key >= keys || (a_.causal && distance > 0) ||
                        (a_.window > 0 && abs(distance) >= a_.window);
    return hidden ? minus_infinity() : product + bias_at<T>(a_.bias, head, distance);
  }

  // For these two, a query in the padding stands for the last real one.
  __device__ RowMask mask(int head, int query) const {
    return {a_.mask, token(query), static_cast<unsigned>(head)};
  }
  __device__ float& log_sum_exp(int head, int query) const {
    return a_.log_sum_exp[Int64{token(query)} * a_.heads.queries + head];
  }

  const int first_query;
  const int queries;
  const int first_key;
  const int keys;

 private:
  __device__ int token(int query) const { return first_query + min(query, queries - 1); }

  const AttentionArguments& a_;
};

template <int kWidth>
struct AttentionTiles {
  Tile<kWidth> query;  // Already times the scores' scale.
  Tile<kWidth> key;
  Tile<kWidth> value;
  Tile<kTileSize> weights;  // After dropout.
};

// A block for each sentence and head along x, and for each tile of queries along y.
template <class T, int kWidth>
__global__ void __launch_bounds__(kAttentionThreads) attend(const AttentionArguments a) {
  static_assert(sizeof(AttentionTiles<kWidth>) == attention_bytes(kWidth));
  auto& tiles = shared<AttentionTiles<kWidth>>();
  const Sentence<T> sentence(a, blockIdx.x / a.heads.queries);
  const int head = blockIdx.x % a.heads.queries;
  const int queries = blockIdx.y * kTileSize;
  if (queries >= sentence.queries) return;
  tiles.query.fill(sentence.queries_from(queries, a.query, head), a.heads.scale);

  // The softmax is taken online: what has been summed is scaled down whenever the peak rises.
  float peak[kRowsPerThread] = {kLowest, kLowest};
  float total[kRowsPerThread] = {};
  float factors[kRowsPerThread];
  Accumulator<kWidth> output{};
  for (int keys = sentence.first_tile(queries); keys <= sentence.last_tile(queries);
       keys += kTileSize) {
    tiles.key.fill(sentence.keys_from(keys, a.key, head / a.heads.sharing));
    tiles.value.fill(sentence.keys_from(keys, a.value, head / a.heads.sharing));
    __syncthreads();

    Scores scores = row_products(tiles.query, tiles.key);
#pragma unroll
    for (int r = 0; r < kRowsPerThread; ++r) {
      const int query = queries + own_row(r);
      float highest = peak[r];
#pragma unroll
      for (int c = 0; c < kScoresPerRow; ++c) {
        scores.at[r][c] = sentence.score(scores.at[r][c], head, query, keys + own_column(c));
        highest = fmaxf(highest, scores.at[r][c]);
      }
      highest = reduce_lanes(highest, kTeamSize, Larger());
      factors[r] = __expf(peak[r] - highest);
      peak[r] = highest;
      total[r] *= factors[r];

      const RowMask mask = sentence.mask(head, query);
#pragma unroll
      for (int c = 0; c < kScoresPerRow; ++c) {
        const float weight = __expf(scores.at[r][c] - highest);
        total[r] += weight;
        tiles.weights.at(own_row(r), own_column(c)) = weight * mask[keys + own_column(c)];
      }
    }
    __syncwarp();  // A team reads only the weights that it wrote.
    output.scale_rows(factors);
    output.template add_product<false>(tiles.weights, tiles.value, sentence.keys - keys);
    __syncthreads();
  }

#pragma unroll
  for (int r = 0; r < kRowsPerThread; ++r) {
    const int query = queries + own_row(r);
    const float sum = reduce_lanes(total[r], kTeamSize, Plus());
    factors[r] = 1 / sum;
    if (query < sentence.queries && own_column(0) == 0) {
      sentence.log_sum_exp(head, query) = peak[r] + logf(sum);
    }
  }
  output.scale_rows(factors);
  output.write(sentence.queries_from(queries, a.output, head));
}

template <int kWidth>
struct AttentionBackwardTiles : AttentionTiles<kWidth> {
  Tile<kWidth> grad_output;
  Tile<kTileSize> grad_scores;
};

// Fills the tiles of weights and of the scores' gradient, from the other four.
template <class T, int kWidth>
__device__ void softmax_backward(AttentionBackwardTiles<kWidth>& tiles, const Sentence<T>& sentence,
                                 Rows outputs, int head, int queries, int keys) {
  // The weighted mean of the weights' gradient in a row equals output . grad_output.
  float mean[kRowsPerThread] = {};
  Accumulator<kWidth> output;
  output.read(sentence.queries_from(queries, outputs, head));
  output.for_each([&](int r, int column, const Quad& quad) {
    mean[r] = add_dot(mean[r], quad, tiles.grad_output.quads[own_row(r)][column / 4]);
  });

  const Scores products = row_products(tiles.query, tiles.key);
  const Scores grad_weights = row_products(tiles.grad_output, tiles.value);
#pragma unroll
  for (int r = 0; r < kRowsPerThread; ++r) {
    const int query = queries + own_row(r);
    const float row_mean = reduce_lanes(mean[r], kTeamSize, Plus());
    const float log_sum_exp = sentence.log_sum_exp(head, query);
    const RowMask mask = sentence.mask(head, query);
#pragma unroll
    for (int c = 0; c < kScoresPerRow; ++c) {
      const int key = keys + own_column(c);
      const float weight =
          __expf(sentence.score(products.at[r][c], head, query, key) - log_sum_exp);
      const float kept = mask[key];
      tiles.weights.at(own_row(r), own_column(c)) = weight * kept;
      tiles.grad_scores.at(own_row(r), own_column(c)) =
          weight * (grad_weights.at[r][c] * kept - row_mean);
    }
  }
}

// All scores on a diagonal of the tile have one distance, and so one bias. A thread sums each.
__device__ inline void add_bias_gradient(const AttentionBackwardArguments& b,
                                         Tile<kTileSize>& grad_scores, int head,
                                         int corner_distance) {
  const int diagonal = static_cast<int>(threadIdx.x) - (kTileSize - 1);
  if (diagonal >= kTileSize) return;
  float sum = 0;
  for (int row = max(-diagonal, 0); row < kTileSize - max(diagonal, 0); ++row) {
    sum += grad_scores.at(row, row + diagonal);
  }
  const Int64 bucket = bucket_at(b.forward.bias, corner_distance + diagonal);
  if (sum != 0) atomicAdd(b.grad_bias + bucket * b.forward.heads.queries + head, sum);
}

// A block for each sentence and key head, so that no two blocks add to the same token's gradient.
// It keeps a tile of keys, and their gradients, while it visits all queries that see them.
// The second bound stops the compiler from spilling registers to fit one more block on an SM.
template <class T, int kWidth>
__global__ void __launch_bounds__(kAttentionThreads, 1)
    attend_backward(const AttentionBackwardArguments b) {
  static_assert(sizeof(AttentionBackwardTiles<kWidth>) == attention_backward_bytes(kWidth));
  auto& tiles = shared<AttentionBackwardTiles<kWidth>>();
  const AttentionArguments& a = b.forward;
  const int key_heads = a.heads.queries / a.heads.sharing;
  const Sentence<T> sentence(a, blockIdx.x / key_heads);
  const int key_head = blockIdx.x % key_heads;

  for (int keys = 0; keys < sentence.keys; keys += kTileSize) {
    tiles.key.fill(sentence.keys_from(keys, a.key, key_head));
    tiles.value.fill(sentence.keys_from(keys, a.value, key_head));
    Accumulator<kWidth> grad_key{};
    Accumulator<kWidth> grad_value{};

    for (int head = key_head * a.heads.sharing; head < (key_head + 1) * a.heads.sharing; ++head) {
      for (int queries = 0; queries < sentence.queries; queries += kTileSize) {
        if (keys < sentence.first_tile(queries) || keys > sentence.last_tile(queries)) continue;
        tiles.query.fill(sentence.queries_from(queries, a.query, head), a.heads.scale);
        tiles.grad_output.fill(sentence.queries_from(queries, b.grad_output, head));
        __syncthreads();
        softmax_backward(tiles, sentence, a.output, head, queries, keys);
        __syncthreads();

        const int depth = sentence.queries - queries;
        grad_value.template add_product<true>(tiles.weights, tiles.grad_output, depth);
        grad_key.template add_product<true>(tiles.grad_scores, tiles.query, depth);
        if (b.grad_bias) add_bias_gradient(b, tiles.grad_scores, head, keys - queries);

        // Between tiles of keys, each thread parks its part of the queries' gradient in fp32.
        const auto parked = [&] {
          return sentence.template queries_from<float>(queries, b.partial_grad_query, head);
        };
        Accumulator<kWidth> grad_query{};
        if (keys > sentence.first_tile(queries)) grad_query.read(parked());
        grad_query.template add_product<false>(tiles.grad_scores, tiles.key, sentence.keys - keys);
        if (keys < sentence.last_tile(queries)) {
          grad_query.write(parked());
        } else {
          grad_query.scale_rows({a.heads.scale, a.heads.scale});
          grad_query.write(sentence.queries_from(queries, b.grad_query, head));
        }
        __syncthreads();
      }
    }
    grad_key.write(sentence.keys_from(keys, b.grad_key, key_head));
    grad_value.write(sentence.keys_from(keys, b.grad_value, key_head));
  }
}

}  // namespace onmt::ops::gpu
