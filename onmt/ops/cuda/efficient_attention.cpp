// Training pads the sentences for this kernel, for the length of one call: in its packed mode, the
// two directions number their random draws differently, so dropout would give wrong gradients.
#include <ATen/ATen.h>

#include "onmt/device/transfer.h"
#include "onmt/ops/cuda/fused_attention.h"
#include "onmt/ops/features.h"

namespace onmt::ops::efficient {
namespace {

enum State { kOutput, kLogSumExp, kSeed, kOffset };

// Between packed [tokens, heads * width] and padded [sentences, heads, longest, width].
class Padding {
 public:
  Padding(const Segments& segments, const Heads& heads) : segments_(segments), heads_(heads) {
    std::vector<std::int64_t> rows;
    std::vector<std::int64_t> places;
    for (std::int64_t sentence = 0; sentence < segments.count(); ++sentence) {
      for (std::int64_t position = 0; position < segments.longest; ++position) {
        const bool is_token = position < segments.length(sentence);
        if (is_token) places.push_back(std::ssize(rows));
        rows.push_back(segments.offsets[sentence] + (is_token ? position : 0));
      }
    }
    rows_ = upload(rows, segments.device_offsets.device());
    places_ = upload(places, rows_.device());
  }

  // The padding repeats each sentence's first token.
  Tensor pad(const Tensor& x) const { return by_sentence(x.index_select(0, rows_)); }

  Tensor pad_with_zeros(const Tensor& x) const {
    return by_sentence(
        at::zeros({rows_.size(0), x.size(1)}, x.options()).index_copy_(0, places_, x));
  }

  Tensor pack(const Tensor& x) const {
    return x.transpose(1, 2).reshape({rows_.size(0), -1}).index_select(0, places_);
  }

 private:
  Tensor by_sentence(const Tensor& x) const {
    return x.view({segments_.count(), segments_.longest, heads_.query, heads_.width})
        .transpose(1, 2);
  }

  const Segments& segments_;
  Heads heads_;
  Tensor rows_;
  Tensor places_;
};

// Hides the padding among the keys. A causal query never reaches it.
Tensor padding_bias(const Attention& attention, const Tensor& like) {
  if (attention.causal) return {};
  const Segments& keys = *attention.keys;
  const std::int64_t stride = padded_to(kFusedAlignment, keys.longest);
  std::vector<float> bias(keys.count() * stride, -std::numeric_limits<float>::infinity());
  for (std::int64_t sentence = 0; sentence < keys.count(); ++sentence) {
    std::fill_n(bias.begin() + sentence * stride, keys.length(sentence), 0);
  }
  return upload(bias, like.device())
      .to(like.scalar_type())
      .as_strided({keys.count(), attention.heads.query, attention.queries->longest, keys.longest},
                  {stride, 0, 0, 1});
}

// What the backward kernel needs besides its results: whole blocks of fp32 sums for each sentence's
// heads. They are the queries' and, for wide 16-bit heads, the keys' and the values' too.
Tensor rehearsed_workspace(const Attention& attention, const Tensor& like) {
  const std::int64_t block = attention.heads.width > 64 ? 128 : 64;
  std::int64_t rows = padded_to(block, attention.queries->longest);
  if (block > 64 && like.scalar_type() != at::kFloat) rows += 2 * block;
  return at::empty({attention.queries->count(), attention.heads.query, rows,
                    padded_to(block, attention.heads.width) + 1},
                   like.options().dtype(at::kFloat));
}

}  // namespace

bool takes(const Attention& attention) {
  // Past this, the two directions count their random draws in integers of different widths.
  const std::int64_t draws = attention.queries->count() * attention.heads.query *
                             attention.queries->longest * attention.keys->longest;
  if (attention.dropout.rate > 0 && draws > std::numeric_limits<std::int32_t>::max()) return false;
  return needs_only(attention, kCausal | kDropout) &&
         attention.heads.width % kFusedAlignment == 0 &&
         attention.queries->count() <= kMostFusedSentences;
}

Attended attend(const QueryKeyValue& inputs, const Attention& attention) {
  const Padding queries(*attention.queries, attention.heads);
  const Padding keys(*attention.keys, attention.heads);
  const QueryKeyValue padded{queries.pad(inputs.query), keys.pad(inputs.key),
                             keys.pad(inputs.value)};
  const Tensor bias = padding_bias(attention, inputs.query);
  if (inputs.query.is_meta()) {
    const Tensor log_sum_exp = at::empty({attention.queries->count(), attention.heads.query,
                                          padded_to(32, attention.queries->longest)},
                                         inputs.query.options().dtype(at::kFloat));
    const Tensor output = queries.pack(at::empty_like(padded.query));
    return {output, {output, log_sum_exp}};
  }
  const auto [mixed, log_sum_exp, seed, offset] = at::_scaled_dot_product_efficient_attention(
      padded.query, padded.key, padded.value, bias.defined() ? std::optional(bias) : std::nullopt,
      /*compute_log_sumexp=*/true, attention.dropout.rate, attention.causal,
      attention.heads.query_scale());
  const Tensor output = queries.pack(mixed);
  return {output, {output, log_sum_exp, seed, offset}};
}

void attend_backward(const Tensor& gradient, const QueryKeyValue& inputs, const Attended& attended,
                     const Attention& attention, const QueryKeyValue& gradients) {
  const Padding queries(*attention.queries, attention.heads);
  const Padding keys(*attention.keys, attention.heads);
  const auto [grad_query, grad_key, grad_value, grad_bias] = [&] {
    const QueryKeyValue padded{queries.pad(inputs.query), keys.pad(inputs.key),
                               keys.pad(inputs.value)};
    const Tensor grad_output = queries.pad_with_zeros(gradient);
    const Tensor output = queries.pad(attended.state[kOutput]);
    const Tensor bias = padding_bias(attention, gradient);
    if (gradient.is_meta()) {
      const Tensor workspace = rehearsed_workspace(attention, gradient);
      return std::tuple(at::empty_like(padded.query), at::empty_like(padded.key),
                        at::empty_like(padded.value), Tensor());
    }
    return at::_scaled_dot_product_efficient_attention_backward(
        grad_output, padded.query, padded.key, padded.value, bias, output,
        attended.state[kLogSumExp], attended.state[kSeed], attended.state[kOffset],
        attention.dropout.rate, {true, true, true, false}, attention.causal,
        attention.heads.query_scale());
  }();
  gradients.query.copy_(queries.pack(grad_query));
  gradients.key.copy_(keys.pack(grad_key));
  gradients.value.copy_(keys.pack(grad_value));
}

bool takes(const CachedAttention& attention) {
  return needs_only(attention, 0) && attention.heads.width % kFusedAlignment == 0 &&
         attention.rows.size(0) <= kMostFusedSentences;
}

// In packed mode, each query is a sentence, whose keys are given by a first row and a length.
Tensor attend_cached(const QueryKeyValue& inputs, const CachedAttention& attention) {
  const std::int64_t queries = attention.rows.size(0);
  const std::int64_t longest = attention.rows.size(1);
  const Tensor counting = at::arange(queries + 1, attention.rows.options());
  Tensor key = inputs.key;
  Tensor value = inputs.value;
  Tensor first_rows;
  if (attention.consecutive) {
    first_rows = at::cat({attention.rows.select(1, 0), counting.narrow(0, 0, 1)});
  } else {
    key = key.index_select(0, attention.rows.flatten());
    value = value.index_select(0, attention.rows.flatten());
    first_rows = counting * longest;
  }
  const auto by_head = [&](const Tensor& x) {
    return x.unflatten(1, {-1, attention.heads.width}).unsqueeze(0);
  };
  return std::get<0>(at::_efficient_attention_forward(
                         by_head(inputs.query), by_head(key), by_head(value), /*bias=*/std::nullopt,
                         counting, first_rows, /*max_seqlen_q=*/1, longest, /*dropout_p=*/0,
                         /*custom_mask_type=*/0, /*compute_log_sumexp=*/false,
                         attention.heads.query_scale(), attention.lengths))
      .view(inputs.query.sizes());
}

}  // namespace onmt::ops::efficient
