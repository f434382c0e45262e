#include "onmt/model/stack.h"

#include "onmt/base/preemption.h"
#include "onmt/model/feed_forward.h"
#include "onmt/model/ssru.h"

namespace onmt {

Stack::Stack(const Scope& scope, const Scope& embedding_scope, Parameter& table, Role role)
    : embedding_(embedding_scope, table, role == Role::decoder && scope.model.zero_start_embedding),
      per_layer_(role == Role::decoder && scope.model.has_encoder() ? 3 : 2),
      output_scale_(role == Role::decoder ? scope.model.output_scale : 1),
      layers_trainable_(scope.trainable || (scope.lora && !scope.lora->lora_layers.empty())),
      dropout_id_(scope.dropout_id()) {
  const bool decodes = role == Role::decoder;
  std::optional<RelativePositions> shared;
  if (scope.model.relative.one_table_a_stack) shared.emplace(scope, /*causal=*/decodes);
  const auto add = [&]<class Kind>(std::type_identity<Kind>, const Scope& place,
                                   auto... arguments) {
    first_parameters_.push_back(scope.parameters.all().size());
    sublayers_.emplace_back(place, std::make_unique<Kind>(place, arguments...));
  };
  for (int layer = 0; layer < (decodes ? scope.model.decoder_layers : scope.model.encoder_layers);
       ++layer) {
    const Scope place = scope / "layers" / std::to_string(layer);
    if (decodes && scope.model.is_recurrent) {
      add(std::type_identity<Ssru>(), place / "ssru", layer);
    } else {
      add(std::type_identity<SelfAttention>(), place / "self_attention", layer, /*causal=*/decodes,
          shared ? &*shared : nullptr);
    }
    if (per_layer_ == 3)
      add(std::type_identity<CrossAttention>(), place / "cross_attention", layer);
    add(std::type_identity<FeedForward>(), place / "feed_forward");
  }
  if (!scope.model.post_norm) final_norm_.emplace(scope / "norm");
}

// One draw for the whole update, so that cutting it into micro-batches changes nothing.
bool Stack::is_dropped(int layer, const TrainingMode& mode) const {
  return RandomStream(derive_key(mode.update_key, dropout_id_, layer)).uniform() <
         mode.layer_dropout;
}

// Sublayers below this one lead to no trainable weight, so they save nothing.
int Stack::first_to_learn(const Context& context) const {
  if (trainable()) return 0;
  return context.memory_gradient.defined() ? cross_attention_index(0) : std::ssize(sublayers_);
}

Residual Stack::run(int end, const Context& context, Tape& tape) const {
  const int first = first_to_learn(context);
  Residual stream = embedding_.forward(context, tape);
  if (context.on_layer) context.on_layer(stream.settle(context.kernels));
  for (int index = 0; index < end; ++index) {
    if (is_dropped(index / per_layer_, context.mode)) continue;
    Preemptible::check();
    sublayers_[index].forward(stream, context, index >= first ? tape : Tape::off());
    if (context.on_layer && (index + 1) % per_layer_ == 0)
      context.on_layer(stream.settle(context.kernels));
  }
  return stream;
}

void Stack::unwind(int end, ops::SumGradient gradient, const Context& context, Tape& tape,
                   const GradientsFinal& on_final) const {
  for (int index = end - 1; index >= first_to_learn(context); --index) {
    if (is_dropped(index / per_layer_, context.mode)) continue;
    sublayers_[index].backward(gradient, context, tape);
    if (on_final) on_final(first_parameters_[index]);
  }
  if (embedding_.trainable()) embedding_.backward(std::move(gradient), context, tape);
}

Tensor Stack::with_final_dropout(Tensor x, const Context& context) const {
  if (context.mode.final_dropout == 0) return x;
  return context.kernels.dropout(x, context.dropout(context.mode.final_dropout, dropout_id_), {});
}

Tensor Stack::output_of(Residual stream, const Context& context, Tape& tape) const {
  const Tensor output = with_final_dropout(
      final_norm_ ? final_norm_->forward(stream, context, tape) : stream.settle(context.kernels),
      context);
  return output_scale_ == 1 ? output : output.mul_(output_scale_);
}

Tensor Stack::forward(const Context& context, Tape& tape) const {
  return output_of(run(std::ssize(sublayers_), context, tape), context, tape);
}

Tensor Stack::forward_rows(const Context& context, const Tensor& rows) const {
  Residual stream{run(std::ssize(sublayers_) - 1, context, Tape::off())
                      .settle(context.kernels)
                      .index_select(0, rows)};
  sublayers_.back().forward(stream, context, Tape::off());
  return output_of(std::move(stream), context, Tape::off());
}

void Stack::backward(Tensor gradient, const Context& context, Tape& tape,
                     const GradientsFinal& on_final) const {
  if (output_scale_ != 1) gradient.mul_(output_scale_);
  ops::SumGradient grad_stream{with_final_dropout(std::move(gradient), context)};
  if (final_norm_) grad_stream = final_norm_->backward(grad_stream.sum, context, tape);
  unwind(std::ssize(sublayers_), std::move(grad_stream), context, tape, on_final);
}

Tensor Stack::forward_to_cross_attention(int layer, const Context& context, Tape& tape) const {
  const int index = cross_attention_index(layer);
  Residual stream = run(index, context, tape);
  return sublayers_[index].block_input(stream, context, tape);
}

void Stack::backward_from_cross_attention(int layer, const Tensor& gradient, const Context& context,
                                          Tape& tape) const {
  const int index = cross_attention_index(layer);
  unwind(index, sublayers_[index].block_input_backward(gradient, context, tape, {}), context, tape);
}

const CrossAttention& Stack::cross_attention(int layer) const {
  return static_cast<const CrossAttention&>(sublayers_[cross_attention_index(layer)].block());
}

}  // namespace onmt
