#include "onmt/model/sentence_encoder.h"

namespace onmt {
namespace {

// From [tokens, ...] to [sequences, ...].
Tensor reduce_sequences(const Tensor& x, const char* how, const ops::Segments& segments) {
  return at::segment_reduce(x, how, {}, {}, segments.device_offsets, /*axis=*/0, /*unsafe=*/true);
}

Tensor normalized_by_sequence(const Tensor& x, const ops::Segments& segments) {
  const Tensor lengths = segments.device_offsets.diff();
  const auto mean_of = [&](const Tensor& values) {  // [tokens, 1]
    return reduce_sequences(values.mean(1), "mean", segments)
        .repeat_interleave(lengths, 0, x.size(0))
        .unsqueeze(1);
  };
  const Tensor centred = x - mean_of(x);
  return centred.mul_(mean_of(centred.square()).add_(1e-12).rsqrt_());
}

}  // namespace

SentenceEncoder::SentenceEncoder(Architecture architecture, Pooling pooling)
    : architecture_(std::move(architecture)),
      pooling_(std::move(pooling)),
      table_{.trainable = false},
      encoder_(scope("encoder"), scope("encoder.embedding"), table_, Stack::Role::encoder) {
  if (pooling_.kind == Pooling::Kind::decoder)
    decoder_.emplace(scope("decoder"), scope("decoder.embedding"), table_, Stack::Role::decoder);
}

Tensor SentenceEncoder::mix_of_layers(Context context) const {
  const Tensor mix = at::zeros_like(context.word_vectors, at::kFloat);
  auto weight = pooling_.layer_weights.begin();
  context.on_layer = [&](const Tensor& output) {
    const Tensor x = output.to(at::kFloat);
    mix.add_(pooling_.normalizes_layers ? normalized_by_sequence(x, context.tokens.segments) : x,
             *weight++);
  };
  encoder_.forward(context, Tape::off());
  return mix;
}

Tensor SentenceEncoder::embed(const ops::Backend& backend, std::span<const TokenIds> sequences,
                              const LookUp& look_up) const {
  TokenIds ids;
  for (const TokenIds& sequence : sequences)
    ids.insert(ids.end(), sequence.begin(), sequence.end());
  const PackedTokens tokens = pack_sentences(sequences, backend.device);
  const Context context{
      .kernels = *backend.kernels, .tokens = tokens, .word_vectors = look_up(ids)};
  const Tensor firsts = tokens.segments.device_offsets.slice(0, 0, -1);
  if (pooling_.kind == Pooling::Kind::first && pooling_.layer_weights.empty())
    return encoder_.forward_rows(context, firsts).to(at::kFloat);
  const Tensor hidden = pooling_.layer_weights.empty() ? encoder_.forward(context, Tape::off())
                                                       : mix_of_layers(context);

  if (decoder_) {
    const PackedTokens starts =
        pack_sentences(std::vector(sequences.size(), TokenIds{0}), backend.device);
    return decoder_
        ->forward({.kernels = *backend.kernels,
                   .tokens = starts,
                   .source = &tokens,
                   .memory = hidden,
                   .word_vectors = look_up(TokenIds(sequences.size(), 0))},
                  Tape::off())
        .to(at::kFloat);
  }
  if (pooling_.kind == Pooling::Kind::first) return hidden.index_select(0, firsts).to(at::kFloat);
  return reduce_sequences(hidden.to(at::kFloat),
                          pooling_.kind == Pooling::Kind::max ? "max" : "mean", tokens.segments);
}

}  // namespace onmt
