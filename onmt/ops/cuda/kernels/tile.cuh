#pragma once

#include "onmt/ops/cuda/kernels/common.cuh"

// Small matrix products in shared memory, for attention. A tile has 32 rows. The block's 128
// threads form 16 teams of 8 neighbouring lanes, and each team computes two rows of a result.
namespace onmt::ops::gpu {

inline constexpr int kTeamSize = 8;
inline constexpr int kRowsPerThread = 2;
inline constexpr int kScoresPerRow = kTileSize / kTeamSize;

using Quad = Vector<float, 4>;

// The r-th of this thread's rows, and the c-th of its columns in a product or of its quads in a
// sum.
__device__ inline int own_row(int r) { return threadIdx.x / kTeamSize * kRowsPerThread + r; }
__device__ inline int own_column(int c) { return threadIdx.x % kTeamSize + c * kTeamSize; }

// The part of a matrix in global memory that a tile stands for: some tokens of one head.
template <class T>
struct Window {
  T* first;
  Int64 stride;
  int rows;  // May be more than a tile holds.
  int columns;

  __device__ Window(Rows matrix, int first_row, int rows, int head, int width)
      : first(row_of<T>(matrix, first_row) + head * width),
        stride(matrix.stride),
        rows(rows),
        columns(width) {}

  __device__ T* at(int row, int column) const { return first + row * stride + column; }
  __device__ bool holds(int row, int column) const { return row < rows && column < columns; }
};

template <int kColumns>
struct Tile {
  Quad quads[kTileSize][kColumns / 4 + 1];

  __device__ float& at(int row, int column) { return quads[row][column / 4][column % 4]; }

  // What lies outside the window becomes 0. The whole block must call it.
  template <class T>
  __device__ void fill(const Window<T>& from, float scale = 1) {
    constexpr int kChunks = kColumns / kChunkSize;
#pragma unroll
    for (int first = 0; first < kTileSize * kChunks; first += kAttentionThreads) {
      const int row = (first + threadIdx.x) / kChunks;
      const int column = (first + threadIdx.x) % kChunks * kChunkSize;
      const Chunk x = load(from.at(row, column), from.holds(row, column));
      quads[row][column / 4] = {x[0] * scale, x[1] * scale, x[2] * scale, x[3] * scale};
      quads[row][column / 4 + 1] = {x[4] * scale, x[5] * scale, x[6] * scale, x[7] * scale};
    }
  }
};

__device__ inline float add_dot(float sum, const Quad& a, const Quad& b) {
#pragma unroll
  for (int i = 0; i < 4; ++i) sum += a[i] * b[i];
  return sum;
}

// This thread's part of a [32, 32] product.
struct Scores {
  float at[kRowsPerThread][kScoresPerRow];
};

// a times b transposed.
template <int kColumns>
__device__ Scores row_products(const Tile<kColumns>& a, const Tile<kColumns>& b) {
  Scores scores{};
#pragma unroll 4
  for (int quad = 0; quad < kColumns / 4; ++quad) {
#pragma unroll
    for (int c = 0; c < kScoresPerRow; ++c) {
      const Quad right = b.quads[own_column(c)][quad];
#pragma unroll
      for (int r = 0; r < kRowsPerThread; ++r) {
        const Quad left = a.quads[own_row(r)][quad];
        scores.at[r][c] = add_dot(scores.at[r][c], left, right);
      }
    }
  }
  return scores;
}

// This thread's part of a [32, kColumns] sum, in registers.
template <int kColumns>
struct Accumulator {
  static constexpr int kQuads = kColumns / 4 / kTeamSize;

  Quad quads[kRowsPerThread][kQuads];

  // Calls visit(r, quad's first column, quad) for each quad.
  template <class Visit>
  __device__ void for_each(Visit visit) {
#pragma unroll
    for (int r = 0; r < kRowsPerThread; ++r) {
#pragma unroll
      for (int c = 0; c < kQuads; ++c) visit(r, 4 * own_column(c), quads[r][c]);
    }
  }

  // Adds weights, or its transpose, times the first `depth` rows of x.
  template <bool kTransposed>
  __device__ void add_product(Tile<kTileSize>& weights, const Tile<kColumns>& x, int depth) {
    // The rows up to the next multiple of 4 are zeros.
    for (int first = 0; first < min(depth, kTileSize); first += 4) {
#pragma unroll
      for (int step = 0; step < 4; ++step) {
        const int k = first + step;
        for_each([&](int r, int column, Quad& sum) {
          const float weight = kTransposed ? weights.at(k, own_row(r)) : weights.at(own_row(r), k);
          const Quad term = x.quads[k][column / 4];
#pragma unroll
          for (int i = 0; i < 4; ++i) sum[i] += weight * term[i];
        });
      }
    }
  }

  __device__ void scale_rows(const float (&factors)[kRowsPerThread]) {
    for_each([&](int r, int /*column*/, Quad& quad) {
#pragma unroll
      for (int i = 0; i < 4; ++i) quad[i] *= factors[r];
    });
  }

  template <class T>
  __device__ void read(const Window<T>& from) {
    for_each([&](int r, int column, Quad& quad) {
      quad = load<4>(from.at(own_row(r), column), from.holds(own_row(r), column));
    });
  }

  template <class T>
  __device__ void write(const Window<T>& to) {
    for_each([&](int r, int column, const Quad& quad) {
      store(to.at(own_row(r), column), quad, to.holds(own_row(r), column));
    });
  }
};

}  // namespace onmt::ops::gpu
