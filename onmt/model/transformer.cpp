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

Tensor with_labels(const Tensor& hidden, const PackedPairs& pairs) {
  return pairs.labelled_rows.defined() ? hidden.index_select(0, pairs.labelled_rows) : hidden;
}

}  // namespace

ops::ModelSizes sizes_of(const ModelSpec& spec, bool trains) {
  const Architecture model = spec.options.architecture();
  const RelativeScheme scheme = model.relative.scheme;
  return {.width = model.width,
          .heads = model.heads,
          .feed_forward = model.feed_forward,
          .vocabulary = spec.target_vocabulary,
          .activation = model.activation,
          .rms_norm = model.norm == NormKind::rms,
          .position_bias = scheme == RelativeScheme::t5 || scheme == RelativeScheme::alibi,
          .trains = trains};
}

Transformer::Transformer(const ModelSpec& spec)
    : spec_(spec),
      architecture_(spec.options.architecture()),
      source_table_(scope(architecture_.has_encoder() ? "encoder.embedding" : "decoder.embedding",
                          is_table_frozen(spec, spec.frozen.freeze_word_vecs_enc))
                        .declare("weight", {spec.source_vocabulary, architecture_.width})),
      encoder_(!architecture_.has_encoder()
                   ? nullptr
                   : std::make_unique<Stack>(
                         scope("encoder", spec.frozen.freeze_encoder),
                         scope("encoder.embedding",
                               is_table_frozen(spec, spec.frozen.freeze_word_vecs_enc)),
                         source_table_, Stack::Role::encoder)),
      target_table_(architecture_.ties_embeddings
                        ? source_table_
                        : scope("decoder.embedding", spec.frozen.freeze_word_vecs_dec)
                              .declare("weight", {spec.target_vocabulary, architecture_.width})),
      decoder_(scope("decoder", spec.frozen.freeze_decoder),
               scope("decoder.embedding", is_table_frozen(spec, spec.frozen.freeze_word_vecs_dec)),
               target_table_, Stack::Role::decoder),
      generator_weight_(architecture_.ties_generator
                            ? target_table_
                            : scope("generator", false).declare("weight", target_table_.shape)) {
  generator_weight_.multiplied = generator_weight_.is_of_generator = true;
  if (architecture_.generator_bias) {
    generator_bias_ =
        &scope("generator", false).declare("bias", {spec.target_vocabulary}, Parameter::Kind::bias);
    generator_bias_->is_of_generator = true;
  }
}

Scope Transformer::scope(const std::string& name, bool frozen) {
  const bool adapted = spec_.lora.on();
  return {parameters_, architecture_, name, !frozen && !adapted,
          !frozen && adapted ? &spec_.lora : nullptr};
}

ops::Generator Transformer::generator() const {
  const Parameter& weight = generator_weight_;
  ops::Generator generator{.weight = weight.matrix,
                           .weight_gradient = weight.with_padding(weight.gradient),
                           .soft_cap = architecture_.logit_cap};
  generator.weight.values = weight.with_padding(weight.matrix.values);
  if (const Parameter* bias = generator_bias_) {
    generator.bias = bias->with_padding(bias->value);
    generator.bias_gradient = bias->with_padding(bias->gradient);
  }
  return generator;
}

// Runs the encoder.
Context Transformer::decoder_context(const Context& encoding, const PackedPairs& pairs,
                                     Tape& tape) const {
  return {.kernels = encoding.kernels,
          .tokens = pairs.target,
          .mode = encoding.mode,
          .batch_key = encoding.batch_key,
          .source = &pairs.source,
          .memory = encoder_ ? encoder_->forward(encoding, tape) : Tensor()};
}

Activations Transformer::forward(const ops::Kernels& kernels, const PackedPairs& pairs,
                                 const TrainingMode& mode) const {
  for (const Parameter* table : {&source_table_, &target_table_}) {
    if (table->merged_adapter) table->gradient.zero_();
  }
  Tape tape;
  const Context encoding{kernels, pairs.source, mode, pairs.key};
  Context decoding = decoder_context(encoding, pairs, encoder_learns() ? tape : Tape::off());
  if (encoder_learns()) decoding.memory_gradient = at::zeros_like(decoding.memory);
  const bool reaches_weights = encoder_learns() || decoder_.trainable();
  Tensor hidden =
      with_labels(decoder_.forward(decoding, reaches_weights ? tape : Tape::off()), pairs);
  return {encoding, std::move(decoding), std::move(tape), std::move(hidden), pairs.labelled_rows};
}

void Transformer::backward_decoder(Activations& activations, Tensor grad_hidden,
                                   const GradientsFinal& on_final) const {
  if (!encoder_learns() && !decoder_.trainable()) return;
  if (const Context& context = activations.decoding; activations.labelled_rows.defined()) {
    const Tensor labelled = std::exchange(
        grad_hidden, grad_hidden.new_zeros({context.tokens.ids.size(0), architecture_.width}));
    context.kernels.copy_rows_(grad_hidden, activations.labelled_rows, labelled);
  }
  decoder_.backward(std::move(grad_hidden), activations.decoding, activations.tape, on_final);
}

void Transformer::backward_encoder(Activations& activations, const GradientsFinal& on_final) const {
  activations.decoding.memory.reset();
  if (encoder_learns()) {
    encoder_->backward(std::move(activations.decoding.memory_gradient), activations.encoding,
                       activations.tape, on_final);
  }
  activations.tape.require_empty();
}

Context Transformer::alignment_context(Context decoding) const {
  if (spec_.alignment.full_context_alignment)
    decoding.layer_seeing_future = spec_.alignment.layer(architecture_);
  return decoding;
}

Tensor Transformer::score(const ops::Kernels& kernels, const PackedPairs& pairs,
                          float smoothing) const {
  const Tensor hidden = with_labels(
      decoder_.forward(decoder_context({kernels, pairs.source}, pairs, Tape::off()), Tape::off()),
      pairs);
  return ops::sharded_loss(kernels, hidden, pairs.labels, generator(), {smoothing}).by_token;
}

Tensor Transformer::look_at_source(const ops::Kernels& kernels, const PackedPairs& pairs, int layer,
                                   const Look& look) const {
  Tape& tape = Tape::off();
  const Context context = alignment_context(decoder_context({kernels, pairs.source}, pairs, tape));
  const CrossAttention& attention = decoder_.cross_attention(layer);
  const Tensor query =
      attention.queries(decoder_.forward_to_cross_attention(layer, context, tape), context, tape);
  return look(with_query(query, attention.keys_and_values(context, tape)), attention.rule(context));
}

void Transformer::look_at_layers(const ops::Kernels& kernels, const PackedPairs& pairs,
                                 decltype(Context::on_self_attention) look) const {
  decoder_.forward(
      {.kernels = kernels, .tokens = pairs.target, .on_self_attention = std::move(look)},
      Tape::off());
}

// Beside quantised weights, a cache in fp32 would take most of the memory, and reading it much of
// the time. Its values come from a norm, so fp16 has the range. A recurrent state would gather
// errors.
at::ScalarType Transformer::cache_type(const ops::Backend& backend) const {
  const bool is_narrow = backend.device.is_cpu() && parameters_.quantized() != Quantized::no &&
                         !architecture_.is_recurrent;
  return is_narrow ? at::kHalf : backend.dtype;
}

void Transformer::grow_cache(const ops::Backend& backend, std::int64_t rows,
                             KeyValueCache& cache) const {
  const ops::Heads heads = architecture_.heads;
  cache.resize(architecture_.decoder_layers);
  for (Tensor& layer : cache) {
    const Tensor larger = at::empty({rows, 2 * heads.key_value * heads.width},
                                    at::TensorOptions(backend.device).dtype(cache_type(backend)));
    if (layer.defined()) larger.narrow(0, 0, layer.size(0)).copy_(layer);
    layer = larger;
  }
}

std::int64_t Transformer::cache_bytes_per_row(const ops::Backend& backend) const {
  const ops::Heads heads = architecture_.heads;
  const auto element = static_cast<std::int64_t>(c10::elementSize(cache_type(backend)));
  return architecture_.decoder_layers * 2 * heads.key_value * heads.width * element;
}

void Transformer::encode(const ops::Kernels& kernels, const PackedTokens& source,
                         const Tensor& rows, const KeyValueCache& cache) const {
  Context context{kernels, source};
  context.memory = encoder_->forward(context, Tape::off());
  for (int layer = 0; layer < architecture_.decoder_layers; ++layer) {
    kernels.copy_rows_(cache[layer], rows,
                       decoder_.cross_attention(layer).keys_and_values(context, Tape::off()));
  }
}

Tensor Transformer::decode(const ops::Kernels& kernels, const PackedTokens& last,
                           const DecodingStep& step) const {
  return decoder_.forward({.kernels = kernels, .tokens = last, .step = &step}, Tape::off());
}

}  // namespace onmt
