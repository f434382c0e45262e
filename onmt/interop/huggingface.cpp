#include "onmt/interop/huggingface.h"

#include <fmt/ranges.h>

#include <filesystem>
#include <set>

#include "onmt/base/log.h"
#include "onmt/interop/huggingface_text.h"
#include "onmt/interop/rename.h"

namespace onmt {
namespace {

constexpr std::int64_t kUnusedPositions = 2;  // The first rows of BART's tables.

const std::vector<Renaming> kHuggingFaceNames = {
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

JsonFile read_model_config(const std::filesystem::path& folder) {
  if (std::filesystem::exists(folder / "config.json")) {
    return {folder / "config.json", JsonFile::Need::required};
  }
  throw InputError({folder},
                   "this folder has no config.json, so it holds no Hugging Face model; for one of "
                   "our checkpoints, name the file");
}

const Family& family_of(const JsonFile& config) {
  const auto refuse = [&](const std::string& what) {
    return InputError({config.path()},
                      what +
                          "; we run translation and summarising models of the types marian "
                          "(OPUS-MT), m2m_100 (M2M100, NLLB) and bart");
  };
  if (!config.has("model_type")) throw refuse("it names no model_type");
  const auto name = config.get<std::string>("model_type");
  const std::filesystem::path folder = std::filesystem::path(config.path()).parent_path();
  const auto family = std::ranges::find_if(families(), [&](const Family& each) {
    return each.folder.model_type == name && std::filesystem::exists(folder / each.folder.telltale);
  });
  if (family == families().end()) throw refuse(fmt::format("the model is of type '{}'", name));
  for (const std::string& head : config.get<Tokens>("architectures", {})) {
    if (!head.ends_with("Model") && !head.ends_with("ForConditionalGeneration")) {
      throw refuse("the model is a " + head);
    }
  }
  if (config.has("quantization_config")) {
    throw InputError({config.path()},
                     "its weights are quantised; take the original, and use -precision int8");
  }
  return *family;
}

// Looks at both ends, and at one place in every mebibyte between them.
bool has_stretch_of_zeros(std::string_view bytes, std::size_t length) {
  constexpr std::size_t kStride = 1 << 20;
  if (length == 0 || bytes.size() < length) return false;
  const auto starts_at = [&](std::size_t at) {
    return bytes.substr(at, length).find_first_not_of('\0') == std::string_view::npos;
  };
  for (std::size_t at = 0; at + length <= bytes.size(); at += kStride) {
    if (starts_at(at)) return true;
  }
  return starts_at(bytes.size() - length);
}

class FolderImporter {
 public:
  explicit FolderImporter(const std::string& folder)
      : folder_(folder),
        config_(read_model_config(folder)),
        family_(family_of(config_)),
        weights_(std::make_shared<HuggingFaceWeights>(folder)),
        ties_output_(config_.get("tie_word_embeddings", true)),
        ties_sides_(ties_output_ && config_.get("share_encoder_decoder_embeddings", true)) {}

  SavedModel read() {
    const Sided<std::int64_t> sizes{table("encoder").shape[0], table("decoder").shape[0]};
    SavedModel saved{folder_, options(), read_huggingface_text(config_, family_, sizes)};
    saved.release = [weights = weights_](std::string_view bytes) { weights->release(bytes); };
    const Transformer model(saved.spec());
    for (const Parameter& parameter : model.parameters().all()) {
      saved.tensors[slot::name(slot::kWeights, parameter.name)] = blocks_of(parameter);
    }
    report_unused();
    report_erased();
    return saved;
  }

 private:
  bool has(const std::string& name) const { return weights_->tensors().contains(name); }

  const TensorView& take(const std::string& name) {
    if (!has(name)) throw InputError({folder_}, "the model lacks the tensor " + name);
    used_.insert(name);
    return weights_->tensors().at(name);
  }

  const TensorView& take_matrix(const std::string& name, std::int64_t fewest_rows = 1) {
    const TensorView& matrix = take(name);
    if (matrix.shape.size() != 2 || matrix.shape[0] < fewest_rows || matrix.shape[1] == 0) {
      throw InputError({folder_}, fmt::format("its tensor {} is {}, which does not fit the model",
                                              name, fmt::join(matrix.shape, " x ")));
    }
    return matrix;
  }

  // A tied table is saved under any one of its names, or under all.
  const TensorView& table(const std::string& stack) {
    Tokens names{stack + ".embed_tokens.weight", "shared.weight"};
    if (ties_sides_) {
      names = {"shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"};
    }
    if (ties_sides_ || (ties_output_ && stack == "decoder")) names.emplace_back("lm_head.weight");
    const auto found = std::ranges::find_if(names, [&](const auto& name) { return has(name); });
    return take_matrix(found == names.end() ? names.front() : *found);
  }

  TensorView learned_positions(const std::string& name) {
    const TensorView& all = take_matrix(name, kUnusedPositions + 1);
    return strided_view(all.type, {all.shape[0] - kUnusedPositions, all.shape[1]}, all.strides,
                        kUnusedPositions * all.strides[0], all.bytes);
  }

  TensorView output_bias(std::int64_t size) {
    if (has("final_logits_bias")) {
      const TensorView& row = take_matrix("final_logits_bias");
      return {row.type, {row.shape[1]}, {row.strides[1]}, row.bytes};
    }
    static constexpr float kZero = 0;
    return {
        ElementType::float32, {size}, {0}, {reinterpret_cast<const char*>(&kZero), sizeof(kZero)}};
  }

  SavedModel::Stored blocks_of(const Parameter& parameter) {
    const std::string& ours = parameter.name;
    if (ours == "generator.bias") return {output_bias(parameter.shape[0])};
    if (ours.ends_with("embedding.weight")) return {table(ours.substr(0, ours.find('.')))};
    SavedModel::Stored blocks;
    for (const std::string& name : rename(ours, kHuggingFaceNames)) {
      blocks.push_back(ours.ends_with(".positions") ? learned_positions(name) : take(name));
    }
    return blocks;
  }

  // We have one setting for what the config says of each stack.
  std::string of_both_stacks(const std::string& key) const {
    const int encoder = config_.get<int>("encoder_" + key);
    if (encoder == config_.get<int>("decoder_" + key)) return scalar::print(encoder);
    throw InputError(
        {config_.path()},
        fmt::format("encoder_{0} and decoder_{0} differ, which is not supported", key));
  }

  std::string activation() const {
    auto name =
        config_.get<std::string>("activation_function", std::string(family_.folder.activation));
    if (name == "silu") return "swish";
    if (name == "relu" || name == "gelu" || name == "swish") return name;
    throw InputError({config_.path()},
                     fmt::format("the activation_function '{}' is not supported", name));
  }

  OptionValues options() {
    const auto whole = [&](const char* key) { return scalar::print(config_.get<int>(key)); };
    const auto rate = [&](const char* key, double usual) {
      return scalar::print(config_.get(key, usual));
    };
    OptionValues values{
        {"enc_layers", whole("encoder_layers")},
        {"dec_layers", whole("decoder_layers")},
        {"hidden_size", whole("d_model")},
        {"heads", of_both_stacks("attention_heads")},
        {"transformer_ff", of_both_stacks("ffn_dim")},
        {"share_embeddings", scalar::print(ties_sides_)},
        {"share_decoder_embeddings", scalar::print(ties_output_)},
        {"add_qkvbias", "true"},
        {"add_ffnbias", "true"},
        {"norm_eps", "1e-5"},
        {"pos_ffn_activation_fn", activation()},
        {"position_encoding", "true"},
        {"scale_embeddings",
         scalar::print(config_.get("scale_embedding", family_.folder.scales_embeddings))},
        {"dropout", rate("dropout", 0.1)},
        {"attention_dropout", rate("attention_dropout", 0)},
        {"ffn_dropout", rate("activation_dropout", 0)},
        {"layer_dropout", rate("decoder_layerdrop", 0)}};
    values.insert(family_.folder.model_options.begin(), family_.folder.model_options.end());
    const std::string positions = values.at("position_encoding_type");
    if (positions == "Learned") {
      values["max_positions"] =
          scalar::print(learned_positions("encoder.embed_positions.weight").shape[0]);
    } else if (config_.get("max_position_embeddings", 0) > 0) {
      values["max_positions"] = whole("max_position_embeddings");
    }
    if (positions == "SinusoidalM2M100" && config_.get("pad_token_id", 1) != 1) {
      throw InputError({config_.path()}, "a pad_token_id other than 1 would shift its positions");
    }
    return values;
  }

  void report_unused() const {
    Tokens unused;
    for (const auto& [name, tensor] : weights_->tensors()) {
      // Sinusoids are computed, and a tied table is read under one name.
      const bool is_implied = name.find(".embed_") != std::string::npos ||
                              name == "shared.weight" || name == "lm_head.weight" ||
                              name.ends_with(".version");
      if (!is_implied && !used_.contains(name)) unused.push_back(name);
    }
    if (unused.empty()) return;
    log::warning("{}: the model does not use these tensors: {}", folder_, fmt::join(unused, ", "));
  }

  // A download that broke off can leave a file of the right size, with zeros for what never came.
  void report_erased() const {
    Tokens erased;
    for (const std::string& name : used_) {
      const TensorView& tensor = weights_->tensors().at(name);
      if (name.ends_with("bias") || !tensor.contiguous() || tensor.shape.empty()) continue;
      // A table's row for padding is rightly all zeros.
      const bool is_table = tensor.shape.size() == 2 && name.find("layers.") == std::string::npos;
      const std::int64_t row = tensor.shape.back() * element_size(tensor.type);
      if (has_stretch_of_zeros(tensor.bytes, is_table ? 3 * row : row)) erased.push_back(name);
      weights_->release(tensor.bytes);
    }
    if (erased.empty()) return;
    constexpr std::size_t kMostNamed = 12;
    const std::size_t named = std::min(erased.size(), kMostNamed);
    log::warning(
        "{}: these tensors hold stretches of zeros, as a broken download leaves them: {}{}. "
        "Download the weights again",
        folder_, fmt::join(std::span(erased).first(named), ", "),
        named < erased.size() ? fmt::format(" and {} more", erased.size() - named) : "");
  }

  std::string folder_;
  JsonFile config_;
  const Family& family_;
  std::shared_ptr<const HuggingFaceWeights> weights_;
  bool ties_output_;
  bool ties_sides_;
  std::set<std::string> used_;
};

}  // namespace

SavedModel import_huggingface(const std::string& folder) { return FolderImporter(folder).read(); }

}  // namespace onmt
