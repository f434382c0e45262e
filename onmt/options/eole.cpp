#include "onmt/options/eole.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "onmt/options/scalar.h"
#include "onmt/options/yaml.h"

namespace onmt {
namespace {

using NameTable = std::map<std::string, std::string, std::less<>>;

std::string looked_up(const NameTable& table, const std::string& name) {
  const auto found = table.find(name);
  return found == table.end() ? name : found->second;
}

bool is_true(const YAML::Node& value) {
  bool truth = false;
  return value.IsScalar() && scalar::parse(value.Scalar(), truth) && truth;
}

class EoleReader {
 public:
  explicit EoleReader(Problems& problems) : problems_(problems) {}

  std::vector<Entry> read(std::span<const Entry> entries) && {
    for (const Entry& entry : entries) take(entry, "");
    for (const Entry& entry : of_one_stack_) add_for_both_stacks(entry);
    const Location at = entries.front().at;
    if (find("train_from") == nullptr) {
      add_positions(at);
      add_default("encoder_type", "transformer", at);
      add_default("hidden_size", "512", at);
      add_default("norm_eps", "1e-5", at);
      add_default("rotary_interleave", "true", at);
    }
    // Without mixed precision, Eole keeps no weights in fp32.
    const Entry* mixed = held("use_amp");
    const Entry* dtype = find("model_dtype");
    if (mixed && !is_true(mixed->value) && dtype && dtype->value.Scalar() != "fp32")
      add("master_weights", "false", mixed->at);
    const Entry* bias = held("add_final_linear_bias");
    if (const Entry* others = find("add_qkvbias");
        (bias && is_true(bias->value)) != (others && is_true(others->value))) {
      problems_.error((bias ? bias : others)->at,
                      "add_final_linear_bias must equal add_qkvbias: all four projections of "
                      "attention have a bias, or none");
    }
    return std::move(flat_);
  }

 private:
  static const Entry* find_in(const std::vector<Entry>& entries, std::string_view key) {
    const auto found = std::ranges::find(entries, key, &Entry::key);
    return found == entries.end() ? nullptr : &*found;
  }
  const Entry* find(std::string_view key) const { return find_in(flat_, key); }
  const Entry* held(std::string_view key) const { return find_in(held_, key); }

  void add(const Entry& entry) {
    const Entry* earlier = find(entry.key);
    if (earlier == nullptr) return flat_.push_back(entry);
    if (!same_value(earlier->value, entry.value)) report_repeat(*earlier, entry, problems_);
  }
  void add(const std::string& key, const std::string& value, const Location& at) {
    add({key, YAML::Node(value), at});
  }
  void add_default(const std::string& key, const std::string& value, const Location& at) {
    if (find(key) == nullptr) add(key, value, at);
  }

  // The other stack must say the same, by itself or through the model.
  void add_for_both_stacks(const Entry& entry) {
    const auto agrees = [&](const Entry& other) {
      return &other != &entry && other.key == entry.key && same_value(other.value, entry.value);
    };
    if (std::ranges::any_of(of_one_stack_, agrees) || std::ranges::any_of(of_the_model_, agrees))
      return take(entry, "");
    problems_.error(
        entry.at,
        fmt::format("the encoder and the decoder cannot differ in '{}'; set it under model",
                    entry.key));
  }

  void take(const Entry& entry, const std::string& section) {
    static const std::set<std::string> kOfEitherStack{"layers",
                                                      "encoder_type",
                                                      "decoder_type",
                                                      "src_word_vec_size",
                                                      "tgt_word_vec_size",
                                                      "lambda_align",
                                                      "alignment_layer",
                                                      "alignment_heads",
                                                      "full_context_alignment"};
    if (section == "model") of_the_model_.push_back(entry);
    if ((section == "encoder" || section == "decoder") && !kOfEitherStack.contains(entry.key))
      return of_one_stack_.push_back(entry);
    static const std::set<std::string> kSections{"training",          "model",   "embeddings",
                                                 "encoder",           "decoder", "rope_config",
                                                 "transforms_configs"};
    static const std::set<std::string> kHeld{"use_amp", "position_encoding_type", "n_positions",
                                             "add_final_linear_bias"};
    // Speed, storage and logging, and settings of features that are refused.
    static const std::set<std::string> kInert{"self_attn_backend",
                                              "torch_compile",
                                              "save_format",
                                              "position_encoding",
                                              "left_pad",
                                              "eole_version",
                                              "max_position_embeddings",
                                              "log_attention_entropy",
                                              "attention_entropy_types",
                                              "attention_entropy_layers",
                                              "attention_entropy_aggregation",
                                              "score_threshold",
                                              "estim_loss_lambda",
                                              "estim_loss_lambda_steps"};
    static const NameTable kKeys{{"architecture", "encoder_type"},
                                 {"heads_kv", "num_kv"},
                                 {"head_dim", "head_size"},
                                 {"generator_bias", "add_generator_bias"},
                                 {"embedding_layer_norm", "embedding_norm"}};
    static const NameTable kTypes{{"torch.float32", "fp32"},  {"torch.float16", "fp16"},
                                  {"torch.bfloat16", "bf16"}, {"float32", "fp32"},
                                  {"float16", "fp16"},        {"bfloat16", "bf16"}};
    static const NameTable kActivations{{"silu", "swish"}, {"gated-silu", "silu"}};
    const auto& [key, value, at] = entry;
    if (value.IsMap() && (kSections.contains(key) || section == "transforms_configs")) {
      for (const Entry& inner : entries_of(value, at, problems_)) take(inner, key);
    } else if (kHeld.contains(key)) {
      held_.push_back(entry);
    } else if (value.IsNull()) {
      return;
    } else if (kInert.contains(key)) {
      problems_.note(at, fmt::format("'{}' has no effect here", key));
    } else if (key == "inference") {
      add_inference(entry);
    } else if (key == "model_path") {  // A folder.
      add("save_model", value.Scalar() + "/model", at);
    } else if (key == "compute_dtype") {
      add("model_dtype", looked_up(kTypes, value.Scalar()), at);
    } else if (key == "mlp_activation_fn") {
      add("pos_ffn_activation_fn", looked_up(kActivations, value.Scalar()), at);
    } else if (key == "param_init_method" && value.Scalar().ends_with("uniform")) {
      add("param_init_glorot", value.Scalar() == "uniform" ? "false" : "true", at);
    } else if (key == "layers" && (section == "encoder" || section == "decoder")) {
      add({section.substr(0, 3) + "_layers", value, at});
    } else {
      add({looked_up(kKeys, key), value, at});
    }
  }

  void add_inference(const Entry& section) {
    static const NameTable kKeys{{"top_k", "random_sampling_topk"},
                                 {"top_p", "random_sampling_topp"},
                                 {"temperature", "random_sampling_temp"}};
    YAML::Node options(YAML::NodeType::Map);
    for (const Entry& entry : entries_of(section.value, section.at, problems_))
      options[looked_up(kKeys, entry.key)] = entry.value;
    add({"translate", options, section.at});
  }

  void add_positions(const Location& top) {
    const Entry* given = held("position_encoding_type");
    const Location& at = given ? given->at : top;
    const std::string type = given ? given->value.Scalar() : "SinusoidalInterleaved";
    const Entry* count = held("n_positions");
    if (given && given->value.IsNull()) return;
    if (type == "Rotary" || type == "Alibi")
      return add("max_relative_positions", type == "Rotary" ? "-1" : "-2", at);
    if (type == "Relative" || type == "Learned") {
      if (count == nullptr) return problems_.error(at, type + " positions need n_positions");
      add({type == "Learned" ? "max_positions" : "max_relative_positions", count->value,
           count->at});
      if (type == "Relative") return;
      add("scale_embeddings", "false", at);
    }
    add("position_encoding", "true", at);
    add("position_encoding_type", type, at);
  }

  Problems& problems_;
  std::vector<Entry> flat_;
  std::vector<Entry> of_the_model_;
  std::vector<Entry> of_one_stack_;
  std::vector<Entry> held_;  // Those whose meaning depends on others.
};

}  // namespace

bool is_eoles(std::span<const Entry> entries) {
  return std::ranges::any_of(entries, [](const Entry& entry) {
    return entry.value.IsMap() &&
           (entry.key == "training" || entry.key == "model" || entry.key == "transforms_configs");
  });
}

std::vector<Entry> from_eole(std::span<const Entry> entries, Problems& problems) {
  return EoleReader(problems).read(entries);
}

}  // namespace onmt
