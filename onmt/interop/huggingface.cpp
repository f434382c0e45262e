#include "onmt/interop/huggingface.h"

#include <fmt/ranges.h>

#include <filesystem>
#include <set>

#include "onmt/base/log.h"
#include "onmt/interop/huggingface_text.h"
#include "onmt/interop/language_model_text.h"
#include "onmt/text/families/language_model.h"

namespace onmt {
namespace {

constexpr std::int64_t kUnusedPositions = 2;  // The first rows of BART's tables.
constexpr std::string_view kWritingHead = "ForConditionalGeneration";
constexpr std::array kSharedTableNames{"shared.weight", "encoder.embed_tokens.weight",
                                       "decoder.embed_tokens.weight", "embed_tokens.weight"};

JsonFile read_model_config(const std::filesystem::path& folder) {
  if (std::filesystem::exists(folder / "config.json")) {
    return {folder / "config.json", JsonFile::Need::required};
  }
  throw InputError({folder},
                   "this folder has no config.json, so it holds no Hugging Face model; for one of "
                   "our checkpoints, name the file");
}

const Family& family_of(const JsonFile& config, std::string_view wanted_head = kWritingHead) {
  const auto refuse = [&](const std::string& what) {
    std::set<std::string_view> types;
    for (const Family& family : families())
      types.insert(family.folder.model_types.begin(), family.folder.model_types.end());
    return InputError(
        {config.path()},
        fmt::format("{}; we run translation, summarising and language models of the types {}", what,
                    fmt::join(types, ", ")));
  };
  if (!config.has("model_type")) throw refuse("it names no model_type");
  const auto name = config.get<std::string>("model_type");
  const std::filesystem::path folder = std::filesystem::path(config.path()).parent_path();
  const auto family = std::ranges::find_if(families(), [&](const Family& each) {
    return std::ranges::count(each.folder.model_types, name) > 0 &&
           std::filesystem::exists(folder / each.folder.telltale);
  });
  if (family == families().end()) throw refuse(fmt::format("the model is of type '{}'", name));
  for (const std::string& head : config.get<Tokens>("architectures", {})) {
    const bool writes = head.ends_with(wanted_head) ||
                        head.ends_with(family->is_language_model ? "ForCausalLM" : "Model");
    if (!writes) throw refuse("the model is a " + head);
  }
  if (config.has("quantization_config")) {
    throw InputError({config.path()},
                     "its weights are quantised, as its quantization_config says; take the "
                     "original, and use -precision int8 or int4");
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
  explicit FolderImporter(const std::string& folder, std::string_view head = kWritingHead)
      : folder_(folder),
        family_(family_of(read_model_config(folder), head)),
        config_(family_.is_language_model
                    ? language_model::text_config(read_model_config(folder), family_)
                    : read_model_config(folder)),
        weights_(std::make_shared<HuggingFaceWeights>(folder)),
        ties_output_(config_.get("tie_word_embeddings", true) && !has_own_output()),
        ties_sides_(family_.folder.has_one_table ||
                    (ties_output_ && config_.get("share_encoder_decoder_embeddings", true))) {}

  SavedModel describe() {
    if (family_.is_language_model)
      return {folder_, options(),
              read_language_model_text(config_, family_, table("decoder").shape[0])};
    const Sided<std::int64_t> sizes{table("encoder").shape[0], table("decoder").shape[0]};
    return {folder_, options(), read_huggingface_text(config_, family_, sizes)};
  }

  SavedModel read() {
    SavedModel saved = describe();
    saved.release = [weights = weights_](std::string_view bytes) { weights->release(bytes); };
    for (const MappedFile& file : weights_->files()) saved.files.push_back(&file);
    const Transformer model(saved.spec());
    for (const Parameter& parameter : model.parameters().all()) {
      saved.tensors[slot::name(slot::kWeights, parameter.name)] =
          blocks_of(parameter, model.architecture());
      saved.require_shape(slot::name(slot::kWeights, parameter.name), parameter.shape);
    }
    saved.base = std::filesystem::absolute(folder_);
    report_unused();
    report_erased();
    return saved;
  }

 private:
  bool has(const std::string& name) const { return weights_->tensors().contains(name); }

  // transformers 5 calls every T5 tied, and keeps an output layer apart if its values differ.
  bool has_own_output() const {
    if (!family_.folder.has_one_table || !has("lm_head.weight")) return false;
    const auto bytes = [&](const char* name) { return weights_->tensors().at(name).bytes; };
    return std::ranges::any_of(kSharedTableNames, [&](const char* name) {
      return has(name) && bytes(name) != bytes("lm_head.weight");
    });
  }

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
    if (ties_sides_) names.assign(kSharedTableNames.begin(), kSharedTableNames.end());
    if (family_.is_language_model) names = {"embed_tokens.weight"};
    if (ties_output_ && (ties_sides_ || stack == "decoder")) names.emplace_back("lm_head.weight");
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

  SavedModel::Stored blocks_of(const Parameter& parameter, const Architecture& model) {
    const std::string& ours = parameter.name;
    if (ours == "generator.bias") return {output_bias(parameter.shape[0])};
    if (ours.ends_with("embedding.weight")) return {table(ours.substr(0, ours.find('.')))};
    SavedModel::Stored blocks;
    for (const std::string& name : family_.folder.tensor_names(ours, is_gated(model.activation))) {
      blocks.push_back(ours.ends_with(".positions") ? learned_positions(name) : take(name));
    }
    return blocks;
  }

  OptionValues options() {
    OptionValues values = family_.folder.options_in(config_, family_);
    values.merge(OptionValues(family_.folder.model_options));
    values["share_embeddings"] = scalar::print(ties_sides_);
    values["share_decoder_embeddings"] = scalar::print(ties_output_);
    const auto has_positions = [&](const char* kind) {
      const auto found = values.find("position_encoding_type");
      return found != values.end() && found->second == kind;
    };
    if (has_positions("Learned")) {
      values["max_positions"] =
          scalar::print(learned_positions("encoder.embed_positions.weight").shape[0]);
    }
    if (has_positions("SinusoidalM2M100") && config_.get("pad_token_id", 1) != 1) {
      throw InputError({config_.path()}, "a pad_token_id other than 1 would shift its positions");
    }
    return values;
  }

  void report_unused() const {
    Tokens unused;
    for (const auto& [name, tensor] : weights_->tensors()) {
      // Sinusoids are computed, a tied table is read under one name, text needs no vision tower,
      // and T5's cross-attention never had a use for its bias.
      const bool is_implied =
          name.find(".embed_") != std::string::npos || name == "shared.weight" ||
          name == "lm_head.weight" || name.ends_with(".version") || name.ends_with(".inv_freq") ||
          name.starts_with("vision_tower.") || name.starts_with("multi_modal_projector.") ||
          name.ends_with("EncDecAttention.relative_attention_bias.weight");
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
      if (name.ends_with("bias") || name.ends_with("bias.weight") || !tensor.contiguous() ||
          tensor.shape.empty())
        continue;
      // A language model's norms may start at 0, and its tables have rows to spare.
      if (family_.is_language_model && !name.ends_with("_proj.weight")) continue;
      // A table's row for padding is rightly all zeros.
      const bool is_table = tensor.shape.size() == 2 && name.find("layer") == std::string::npos;
      const std::int64_t row = tensor.shape.back() * element_size(tensor.type);
      if (has_stretch_of_zeros(tensor.bytes, is_table ? 3 * row : row)) erased.push_back(name);
      weights_->release(tensor.bytes);
    }
    if (erased.empty()) return;
    constexpr std::size_t kMostNamed = 12;
    const std::size_t named = std::min(erased.size(), kMostNamed);
    const std::string message = fmt::format(
        "these tensors hold stretches of zeros, as a broken download leaves them: {}{}. Download "
        "the weights again",
        fmt::join(std::span(erased).first(named), ", "),
        named < erased.size() ? fmt::format(" and {} more", erased.size() - named) : "");
    if (family_.is_language_model) throw InputError({folder_}, message);
    log::warning("{}: {}", folder_, message);
  }

  std::string folder_;
  const Family& family_;
  JsonFile config_;
  std::shared_ptr<const HuggingFaceWeights> weights_;
  bool ties_output_;
  bool ties_sides_;
  std::set<std::string> used_;
};

}  // namespace

SavedModel import_huggingface(const std::string& folder) { return FolderImporter(folder).read(); }
SavedModel import_huggingface(const std::string& folder, std::string_view head) {
  return FolderImporter(folder, head).read();
}

SavedModel describe_huggingface(const std::string& folder) {
  return FolderImporter(folder).describe();
}

std::optional<SavedModel> outline_language_model(const std::string& folder) {
  if (!std::filesystem::exists(std::filesystem::path(folder) / "config.json")) return std::nullopt;
  const Family& family = family_of(read_model_config(folder));
  if (!family.is_language_model || HuggingFaceWeights::are_in(folder)) return std::nullopt;
  const JsonFile config = language_model::text_config(read_model_config(folder), family);
  OptionValues options = family.folder.options_in(config, family);
  options.merge(OptionValues(family.folder.model_options));
  options["share_decoder_embeddings"] = scalar::print(config.get("tie_word_embeddings", false));
  return SavedModel{folder, options, outline_language_model_text(config, family)};
}

void require_known_family(const std::string& folder) { family_of(read_model_config(folder)); }

}  // namespace onmt
