#include "onmt/interop/huggingface_layout.h"

#include <fmt/format.h>

#include "onmt/interop/rename.h"
#include "onmt/options/yaml.h"

namespace onmt {
namespace {

const std::vector<Renaming> kBartNames = {{"embedding.positions", {"embed_positions.weight"}},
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

// T5 numbers the parts of a layer, so the feed-forward block's number differs between the stacks.
std::vector<Renaming> t5_names(bool in_decoder, bool is_gated) {
  using Names = std::vector<std::string_view>;
  return {{".relative_bias", {".block.0.layer.0.SelfAttention.relative_attention_bias.weight"}},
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
}

std::string activation_in(const JsonFile& config, const char* key, const Family& family,
                          const OptionValues& ours_by_theirs) {
  const auto name = config.get<std::string>(key, std::string(family.folder.activation));
  if (const auto found = ours_by_theirs.find(name); found != ours_by_theirs.end())
    return found->second;
  throw InputError({config.path()},
                   fmt::format("the {} '{}' is not supported", key, excerpt(name)));
}

// We have one setting for what the config says of each stack.
std::string of_both_stacks(const JsonFile& config, const std::string& key) {
  const int encoder = config.get<int>("encoder_" + key);
  if (encoder == config.get<int>("decoder_" + key)) return scalar::print(encoder);
  throw InputError({config.path()},
                   fmt::format("encoder_{0} and decoder_{0} differ, which is not supported", key));
}

OptionValues bart_options(const JsonFile& config, const Family& family) {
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
       activation_in(config, "activation_function", family,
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

OptionValues t5_options(const JsonFile& config, const Family& family) {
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
          {"pos_ffn_activation_fn", activation_in(config, "feed_forward_proj", family,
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

}  // namespace

OptionValues options_in_config(const JsonFile& config, const Family& family) {
  OptionValues values =
      (family.folder.layout == Family::Layout::t5 ? t5_options : bart_options)(config, family);
  values.insert(family.folder.model_options.begin(), family.folder.model_options.end());
  return values;
}

Tokens huggingface_names(const std::string& parameter, Family::Layout layout, bool is_gated) {
  if (layout == Family::Layout::bart) return rename(parameter, kBartNames);
  return rename(parameter, t5_names(parameter.starts_with("decoder"), is_gated));
}

}  // namespace onmt
