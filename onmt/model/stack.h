#pragma once

#include <optional>

#include "onmt/model/attention.h"
#include "onmt/model/embedding.h"
#include "onmt/model/sublayer.h"

namespace onmt {

// The encoder or the decoder: an embedding, layers of two or three sublayers, and a final norm.
class Stack {
 public:
  enum class Role { encoder, decoder };

  Stack(const Scope& scope, const Scope& embedding_scope, Parameter& table, Role role);

  Tensor forward(const Context& context, Tape& tape) const;
  void backward(Tensor gradient, const Context& context, Tape& tape,
                const GradientsFinal& on_final) const;

  // For inference: only these rows of the output, for which alone the last feed-forward then runs.
  Tensor forward_rows(const Context& context, const Tensor& rows) const;

  // Whether a gradient that enters at the top is of any use.
  bool trainable() const { return embedding_.trainable() || layers_trainable_; }

  // The decoder only as far as what a layer's cross-attention is given, and back from there.
  Tensor forward_to_cross_attention(int layer, const Context& context, Tape& tape) const;
  void backward_from_cross_attention(int layer, const Tensor& gradient, const Context& context,
                                     Tape& tape) const;
  const CrossAttention& cross_attention(int layer) const;

 private:
  Tensor with_final_dropout(Tensor x, const Context& context) const;
  Tensor output_of(Residual stream, const Context& context, Tape& tape) const;
  bool is_dropped(int layer, const TrainingMode& mode) const;
  int cross_attention_index(int layer) const { return layer * per_layer_ + 1; }
  int first_to_learn(const Context& context) const;
  Residual run(int end, const Context& context, Tape& tape) const;
  void unwind(int end, ops::SumGradient gradient, const Context& context, Tape& tape,
              const GradientsFinal& on_final = {}) const;

  Embedding embedding_;
  std::vector<Sublayer> sublayers_;
  std::vector<std::size_t> first_parameters_;  // Of each sublayer.
  std::optional<Norm> final_norm_;
  int per_layer_;
  float output_scale_;
  bool layers_trainable_;
  std::uint32_t dropout_id_;
};

}  // namespace onmt
