#pragma once

#include "onmt/formats/huggingface_folder.h"
#include "onmt/formats/rename.h"
#include "onmt/text/families/family.h"

// What `transformers` calls the settings and tensors of BART and its relatives.
namespace onmt::bart {

inline Tokens tensor_names(const std::string& parameter, bool /*is_gated*/) {
  static const std::vector<Renaming> kNames = {
      {"embedding.positions", {"embed_positions.weight"}},
      {"embedding.norm.", {"layernorm_embedding."}},
      {"self_attention.norm.", {"self_attn_layer_norm."}},
      {"cross_attention.norm.", {"encoder_attn_layer_norm."}},
      {"feed_forward.norm.", {"final_layer_norm."}},
      {".norm.", {".layer_norm."}},
      {"self_attention.", {"self_attn."}},
      {"cross_attention.", {"encoder_attn."}},
      {".input.", {".q_proj.", ".k_proj.", ".v_proj."}},
      {".query.", {".q_proj."}},
      {".key_value.", {".k_proj.", ".v_proj."}},
      {".output.", {".out_proj."}},
      {"feed_forward.inner.", {"fc1."}},
      {"feed_forward.outer.", {"fc2."}},
      {"generator.weight", {"lm_head.weight"}}};
  return rename(parameter, kNames);
}

// We have one setting for what the config says of each stack.
inline std::string of_both_stacks(const JsonFile& config, const std::string& key) {
  const int encoder = config.get<int>("encoder_" + key);
  if (encoder == config.get<int>("decoder_" + key)) return scalar::print(encoder);
  throw InputError({config.path()},
                   fmt::format("encoder_{0} and decoder_{0} differ, which is not supported", key));
}

inline OptionValues options_in(const JsonFile& config, const Family& family) {
  using scalar::print;
  OptionValues values{
      {"enc_layers", print(config.get<int>("encoder_layers"))},
      {"dec_layers", print(config.get<int>("decoder_layers"))},
      {"hidden_size", print(config.get<int>("d_model"))},
      {"heads", of_both_stacks(config, "attention_heads")},
      {"transformer_ff", of_both_stacks(config, "ffn_dim")},
      {"add_qkvbias", "true"},
      {"add_ffnbias", "true"},
      {"norm_eps", "1e-5"},
      {"pos_ffn_activation_fn",
       family.folder.activation_in(
           config, "activation_function",
           {{"relu", "relu"}, {"gelu", "gelu"}, {"swish", "swish"}, {"silu", "swish"}})},
      {"position_encoding", "true"},
      {"scale_embeddings", print(config.get("scale_embedding", family.folder.scales_embeddings))},
      {"dropout", print(config.get("dropout", 0.1))},
      {"attention_dropout", print(config.get("attention_dropout", 0.0))},
      {"ffn_dropout", print(config.get("activation_dropout", 0.0))},
      {"layer_dropout", print(config.get("decoder_layerdrop", 0.0))}};
  if (const int positions = config.get("max_position_embeddings", 0); positions > 0) {
    values["max_positions"] = print(positions);
  }
  return values;
}

}  // namespace onmt::bart
