#include "onmt/ops/alignment.h"

#include <ATen/ATen.h>

#include "onmt/device/transfer.h"
#include "onmt/ops/portable/attention_tile.h"

namespace onmt::ops {
namespace {

using portable::Tile;

struct Weighed {
  Tensor query;    // [B, H, Q, W], scaled
  Tensor key;      // [B, H, K, W]
  Tensor weights;  // [B, H, Q, K]
  Tensor mean;     // [B, 1, Q, K], over the first heads
};

Weighed weigh(const QueryKeyValue& inputs, const Tile& tile, const Heads& all, std::int64_t heads) {
  const Tensor query =
      portable::gather_heads(inputs.query, tile.query_rows, all).mul_(all.query_scale());
  const Tensor key = portable::gather_heads(inputs.key, tile.key_rows, all);
  const Tensor weights = portable::attention_weights(query, key, tile, {});
  return {query, key, weights, weights.narrow(1, 0, heads).mean(1, /*keepdim=*/true)};
}

// The links as [B, 1, Q, K], each row summing to 1 or to 0.
Tensor link_matrix(const LinksByRow& links, const Tile& tile, const Segments& queries) {
  const portable::TileExtent& extent = tile.extent;
  if (tile.distances.is_meta()) return at::empty_like(tile.distances, at::kFloat);
  std::vector<float> matrix(extent.sentences * extent.queries * extent.keys);
  for (std::int64_t member = 0; member < extent.sentences; ++member) {
    const std::int64_t sentence = extent.first_sentence + member;
    const std::int64_t count =
        std::min(extent.queries, queries.length(sentence) - extent.first_query);
    for (std::int64_t query = 0; query < count; ++query) {
      const auto& keys = links[queries.offsets[sentence] + extent.first_query + query];
      float* row = &matrix[(member * extent.queries + query) * extent.keys];
      for (const std::int32_t key : keys) row[key] += 1 / static_cast<float>(keys.size());
    }
  }
  return upload(matrix, tile.key_rows.device())
      .view({extent.sentences, 1, extent.queries, extent.keys});
}

}  // namespace

Tensor alignment_loss(const QueryKeyValue& inputs, const Attention& attention, std::int64_t heads,
                      const LinksByRow& links, float scale, const Tensor& query_gradient,
                      const Tensor& key_gradient) {
  constexpr float kSmallestWeight = 1e-18F;
  Tensor loss = at::zeros({}, query_gradient.options());
  portable::for_each_tile(attention, [&](const Tile& tile) {
    const auto [query, key, weights, mean] = weigh(inputs, tile, attention.heads, heads);
    const Tensor wanted = link_matrix(links, tile, *attention.queries);
    mean.clamp_min_(kSmallestWeight);
    loss.sub_(mean.log().mul_(wanted).sum());

    const Tensor grad_weights = at::zeros_like(weights);
    grad_weights.narrow(1, 0, heads)
        .copy_(wanted.div_(mean).mul_(-scale / static_cast<float>(heads)));
    const Tensor grad_scores = portable::softmax_backward_(grad_weights, weights);
    portable::scatter_heads_(query_gradient, tile.query_rows,
                             at::matmul(grad_scores, key).mul_(attention.heads.query_scale()));
    portable::scatter_heads_(key_gradient, tile.key_rows,
                             at::matmul(grad_scores.transpose(2, 3), query));
  });
  return loss;
}

Tensor mean_weights(const QueryKeyValue& inputs, const Attention& attention, std::int64_t heads,
                    std::int64_t keys) {
  Tensor all = at::zeros({inputs.query.size(0), keys}, inputs.query.options().dtype(at::kFloat));
  // Each sentence goes alone, since padding would round its weights otherwise.
  constexpr std::int64_t kQueriesAtOnce = 128;
  const auto by_head = [&](const Tensor& x, std::int64_t first, std::int64_t end) {
    const Tensor rows = at::arange(first, end, x.options().dtype(at::kLong)).unsqueeze(0);
    return portable::gather_heads(x, rows, attention.heads)[0].narrow(0, 0, heads);
  };
  for (std::int64_t sentence = 0; sentence < attention.queries->count(); ++sentence) {
    const Tensor key = by_head(inputs.key, attention.keys->offsets[sentence],
                               attention.keys->offsets[sentence + 1])
                           .transpose(1, 2);
    const std::int64_t last = attention.queries->offsets[sentence + 1];
    for (std::int64_t first = attention.queries->offsets[sentence]; first < last;
         first += kQueriesAtOnce) {
      const std::int64_t end = std::min(first + kQueriesAtOnce, last);
      const Tensor query = by_head(inputs.query, first, end).mul_(attention.heads.query_scale());
      all.slice(0, first, end)
          .narrow(1, 0, key.size(2))
          .copy_(at::bmm(query, key).softmax(2).mean(0));
    }
  }
  return all;
}

}  // namespace onmt::ops
