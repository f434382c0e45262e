#include "onmt/model/transformer.h"

#include <ATen/ATen.h>

namespace onmt {
namespace {

// A tied table is frozen if either side asks for that.
bool is_table_frozen(const ModelSpec& spec, bool own_side) {
  const FreezeOptions& frozen = spec.frozen;
  const bool either = frozen.freeze_word_vecs_enc || frozen.freeze_word_vecs_dec;
  return spec.options.share_embeddings ? either : own_side;
}

}  // namespace

ops::ModelSizes sizes_of(const ModelSpec& spec, bool trains) {
  const ModelOptions& options = spec.options;
  const RelativeScheme scheme = options.relative_scheme();
  return {.heads = options.head_layout(),
          .feed_forward = options.transformer_ff,
          .vocabulary = spec.target_vocabulary,
          .activation = options.pos_ffn_activation_fn,
          .rms_norm = options.layer_norm == NormKind::rms,
          .position_bias = scheme == RelativeScheme::t5 || scheme == RelativeScheme::alibi,
          .trains = trains};
}

Transformer::Transformer(const ModelSpec& spec)
    : spec_(spec),
      source_table_(
          scope("encoder.embedding", is_table_frozen(spec, spec.frozen.freeze_word_vecs_enc))
              .declare("weight", {spec.source_vocabulary, spec.options.hidden_size})),
      encoder_(scope("encoder", spec.frozen.freeze_encoder),
               scope("encoder.embedding", is_table_frozen(spec, spec.frozen.freeze_word_vecs_enc)),
               source_table_, Stack::Role::encoder),
      target_table_(
          spec.options.share_embeddings
              ? source_table_
              : scope("decoder.embedding", spec.frozen.freeze_word_vecs_dec)
                    .declare("weight", {spec.target_vocabulary, spec.options.hidden_size})),
      decoder_(scope("decoder", spec.frozen.freeze_decoder),
               scope("decoder.embedding", is_table_frozen(spec, spec.frozen.freeze_word_vecs_dec)),
               target_table_, Stack::Role::decoder),
      generator_weight_(spec.options.share_decoder_embeddings
                            ? target_table_
                            : scope("generator", false).declare("weight", target_table_.shape)),
      generator_bias_(scope("generator", false)
                          .declare("bias", {spec.target_vocabulary}, Parameter::Kind::bias)) {
  generator_weight_.multiplied = true;
}

Scope Transformer::scope(const std::string& name, bool frozen) {
  const bool adapted = spec_.lora.on();
  return {parameters_, spec_.options, name, !frozen && !adapted,
          !frozen && adapted ? &spec_.lora : nullptr};
}

ops::Generator Transformer::generator() const {
  return {generator_weight_.matrix, generator_bias_.value, generator_weight_.gradient,
          generator_bias_.gradient};
}

// Runs the encoder.
Context Transformer::decoder_context(const Context& encoding, const PackedPairs& pairs,
                                     Tape& tape) const {
  return {.kernels = encoding.kernels,
          .tokens = pairs.target,
          .regime = encoding.regime,
          .pass_key = encoding.pass_key,
          .source = &pairs.source,
          .memory = encoder_.forward(encoding, tape)};
}

Tensor Transformer::learn(const ops::Kernels& kernels, const PackedPairs& pairs,
                          const Regime& regime, const Objective& objective) const {
  for (const Parameter* table : {&source_table_, &target_table_}) {
    if (table->merged_adapter) table->gradient.zero_();
  }
  Tape tape;
  const Context encoding{kernels, pairs.source, regime, pairs.key};
  Context decoding = decoder_context(encoding, pairs, encoder_.trainable() ? tape : Tape::off());
  if (encoder_.trainable()) decoding.memory_gradient = at::zeros_like(decoding.memory);

  const bool reaches_weights = encoder_.trainable() || decoder_.trainable();
  ops::Loss loss = ops::sharded_loss(
      kernels, decoder_.forward(decoding, reaches_weights ? tape : Tape::off()), pairs.labels,
      generator(), {objective.smoothing, objective.gradient_scale, objective.shard_rows});
  Tensor sums = loss.by_token.sum(0);

  const auto weight = static_cast<float>(spec_.alignment.lambda_align);
  if (reaches_weights) {
    // Guided alignment comes back to the decoder.
    decoder_.backward(std::move(loss.gradient), decoding, tape,
                      weight > 0 ? GradientsFinal() : objective.on_final);
  }
  if (weight > 0) {
    const Tensor alignment =
        learn_alignment(decoding, pairs.links, weight * objective.gradient_scale);
    sums[ops::Loss::kSmoothed].add_(alignment, weight);
  }
  decoding.memory.reset();
  if (encoder_.trainable()) {
    encoder_.backward(std::move(decoding.memory_gradient), encoding, tape, objective.on_final);
  }
  tape.require_empty();
  return sums;
}

Context Transformer::alignment_context(Context context) const {
  if (spec_.alignment.full_context_alignment) {
    context.layer_seeing_future = spec_.alignment.layer(spec_.options);
  }
  return context;
}

// A second run through the decoder's lower part, under the same dropout masks, so that the main
// path need not know about alignment.
Tensor Transformer::learn_alignment(Context plain, const ops::LinksByRow& links,
                                    float scale) const {
  const Context context = alignment_context(std::move(plain));
  const int layer = spec_.alignment.layer(spec_.options);
  const CrossAttention& attention = decoder_.cross_attention(layer);
  Tape tape;
  const Tensor query =
      attention.queries(decoder_.forward_to_cross_attention(layer, context, tape), context, tape);
  const Tensor key_value = attention.keys_and_values(context, tape);

  const auto wide = query.options().dtype(at::kFloat);
  const Tensor of_key_value = at::zeros(key_value.sizes(), wide);
  const ops::QueryKeyValue sums = with_query(at::zeros(query.sizes(), wide), of_key_value);
  Tensor loss =
      ops::alignment_loss(with_query(query, key_value), attention.rule(context),
                          spec_.alignment.heads(spec_.options), links, scale, sums.query, sums.key);
  const Tensor of_input = attention.inputs_backward(
      sums.query.to(query.scalar_type()), of_key_value.to(query.scalar_type()), context, tape);
  decoder_.backward_from_cross_attention(layer, of_input, context, tape);
  tape.require_empty();
  return loss;
}

Tensor Transformer::score(const ops::Kernels& kernels, const PackedPairs& pairs,
                          float smoothing) const {
  const Tensor hidden =
      decoder_.forward(decoder_context({kernels, pairs.source}, pairs, Tape::off()), Tape::off());
  return ops::sharded_loss(kernels, hidden, pairs.labels, generator(), {smoothing}).by_token;
}

Tensor Transformer::align(const ops::Kernels& kernels, const PackedPairs& pairs) const {
  Tape& tape = Tape::off();
  const Context context = alignment_context(decoder_context({kernels, pairs.source}, pairs, tape));
  const int layer = spec_.alignment.layer(spec_.options);
  const CrossAttention& attention = decoder_.cross_attention(layer);
  const Tensor query =
      attention.queries(decoder_.forward_to_cross_attention(layer, context, tape), context, tape);
  return ops::most_attended(with_query(query, attention.keys_and_values(context, tape)),
                            attention.rule(context), spec_.alignment.heads(spec_.options));
}

KeyValueCache Transformer::make_cache(const ops::Backend& backend, std::int64_t target_rows,
                                      std::int64_t source_rows) const {
  const ops::Heads heads = spec_.options.head_layout();
  const auto rows = [&](std::int64_t count) {
    return at::empty({count, 2 * heads.key_value * heads.width},
                     at::TensorOptions(backend.device).dtype(backend.dtype));
  };
  KeyValueCache cache;
  for (int layer = 0; layer < spec_.options.dec_layers; ++layer) {
    cache.target.push_back(rows(target_rows));
    cache.source.push_back(rows(source_rows));
  }
  return cache;
}

std::int64_t Transformer::cache_bytes_per_row(const ops::Backend& backend) const {
  const ops::Heads heads = spec_.options.head_layout();
  const auto element = static_cast<std::int64_t>(c10::elementSize(backend.dtype));
  return spec_.options.dec_layers * 2 * heads.key_value * heads.width * element;
}

void Transformer::encode(const ops::Kernels& kernels, const PackedTokens& source,
                         const Tensor& rows, const KeyValueCache& cache) const {
  Context context{kernels, source};
  context.memory = encoder_.forward(context, Tape::off());
  for (int layer = 0; layer < spec_.options.dec_layers; ++layer) {
    kernels.copy_rows_(cache.source[layer], rows,
                       decoder_.cross_attention(layer).keys_and_values(context, Tape::off()));
  }
}

Tensor Transformer::decode(const ops::Kernels& kernels, const PackedTokens& last,
                           const DecodingStep& step) const {
  const Tensor hidden =
      decoder_.forward({.kernels = kernels, .tokens = last, .step = &step}, Tape::off());
  return kernels.linear(hidden, generator_weight_.matrix, generator_bias_.value);
}

}  // namespace onmt
