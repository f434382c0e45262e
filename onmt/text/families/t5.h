#pragma once

#include "onmt/formats/huggingface_folder.h"
#include "onmt/formats/rename.h"
#include "onmt/text/families/family.h"

// What `transformers` calls the settings and tensors of T5.
namespace onmt::t5 {

// T5 numbers the parts of a layer, so the feed-forward block's number differs between the stacks.
inline Tokens tensor_names(const std::string& parameter, bool is_gated) {
  using Names = std::vector<std::string_view>;
  const bool in_decoder = parameter.starts_with("decoder");
  const std::vector<Renaming> names{
      {".relative_bias", {".block.0.layer.0.SelfAttention.relative_attention_bias.weight"}},
      {"coder.norm.", {"coder.final_layer_norm."}},
      {".layers.", {".block."}},
      {".self_attention.", {".layer.0."}},
      {".cross_attention.", {".layer.1."}},
      {".feed_forward.", {in_decoder ? ".layer.2." : ".layer.1."}},
      {".norm.", {".layer_norm."}},
      {".input.", {".SelfAttention.q.", ".SelfAttention.k.", ".SelfAttention.v."}},
      {".0.output.", {".0.SelfAttention.o."}},
      {".query.", {".EncDecAttention.q."}},
      {".key_value.", {".EncDecAttention.k.", ".EncDecAttention.v."}},
      {".1.output.", {".1.EncDecAttention.o."}},
      {".inner.", is_gated ? Names{".DenseReluDense.wi_0.", ".DenseReluDense.wi_1."}
                           : Names{".DenseReluDense.wi."}},
      {".outer.", {".DenseReluDense.wo."}},
      {"generator.weight", {"lm_head.weight"}}};
  return rename(parameter, names);
}

inline OptionValues options_in(const JsonFile& config, const Family& family) {
  using scalar::print;
  const int layers = config.get<int>("num_layers");
  const std::string dropout = print(config.get("dropout_rate", 0.1));
  // Before transformers 5, only the tie told whether the output is scaled. mT5's never is.
  const bool scales = config.get<std::string>("model_type") == "t5" &&
                      config.get("scale_decoder_outputs", config.get("tie_word_embeddings", true));
  return {{"enc_layers", print(layers)},
          {"dec_layers", print(config.get("num_decoder_layers", layers))},
          {"hidden_size", print(config.get<int>("d_model"))},
          {"heads", print(config.get<int>("num_heads"))},
          {"head_size", print(config.get<int>("d_kv"))},
          {"transformer_ff", print(config.get<int>("d_ff"))},
          {"norm_eps", print(config.get("layer_norm_epsilon", 1e-6))},
          {"pos_ffn_activation_fn", family.folder.activation_in(config, "feed_forward_proj",
                                                                {{"relu", "relu"},
                                                                 {"gelu", "gelu"},
                                                                 {"gated-gelu", "gated-gelu-tanh"},
                                                                 {"gated-silu", "silu"}})},
          {"scale_decoder_output", print(scales)},
          {"max_relative_positions", print(config.get("relative_attention_max_distance", 128))},
          {"relative_positions_buckets", print(config.get("relative_attention_num_buckets", 32))},
          {"max_positions", print(config.get("n_positions", 1024))},
          {"dropout", dropout},
          {"final_dropout", "true"},
          {"attention_dropout", dropout},
          {"ffn_dropout", dropout}};
}

}  // namespace onmt::t5
