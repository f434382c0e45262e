#include "onmt/interop/peft.h"

#include <fmt/ranges.h>

#include <filesystem>

#include "onmt/base/line_reader.h"
#include "onmt/base/log.h"
#include "onmt/formats/huggingface_folder.h"
#include "onmt/hub/repository.h"
#include "onmt/interop/export.h"
#include "onmt/interop/hub_model.h"
#include "onmt/interop/huggingface.h"
#include "onmt/interop/language_model_text.h"

namespace onmt {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kAdapterConfig = "adapter_config.json";
constexpr const char* kAdapterWeights = "adapter_model.safetensors";
constexpr std::string_view kWrapper = "base_model.model.";

// One matrix that can have an adapter.
struct Target {
  const Parameter* weight;
  std::size_t part;
  std::string module;  // As `transformers` names it, without the body.

  std::string ours(char factor) const {
    return slot::name(slot::kWeights, Adapter::name(weight->name, part, factor));
  }
  std::string theirs(char factor) const { return module + ".lora_" + factor + ".weight"; }
  Shape shape(char factor, std::int64_t rank) const {
    return factor == 'A' ? Shape{rank, weight->shape[1]} : Shape{weight->fused_rows[part], rank};
  }
};

std::vector<Target> targets_in(const Transformer& model, const Family& family) {
  std::vector<Target> targets;
  for (const Parameter& weight : model.parameters().all()) {
    if (weight.roles.empty()) continue;
    const Tokens names =
        family.folder.tensor_names(weight.name, is_gated(model.architecture().activation));
    for (std::size_t part = 0; part < names.size(); ++part)
      targets.push_back({&weight, part, names[part].substr(0, names[part].rfind('.'))});
  }
  return targets;
}

std::string base_folder(const JsonFile& config, const fs::path& folder) {
  const auto name = config.get<std::string>("base_model_name_or_path", "");
  for (const fs::path& place :
       {fs::path(name), folder / name, HubRepository(name).cached("main"), folder}) {
    if (!place.empty() && fs::exists(place / "config.json") && HuggingFaceWeights::are_in(place))
      return place;
  }
  if (is_hub_name(name)) return hub_folder(name);
  if (name.empty())
    throw InputError({config.path()},
                     "it names no base model; put that one's folder in base_model_name_or_path");
  throw InputError(
      {config.path()},
      fmt::format("these are adapters for '{}', which is not on this machine. Download it, and "
                  "put its folder in base_model_name_or_path",
                  name));
}

void refuse_other_adapters(const JsonFile& config) {
  const json plain = {{"peft_type", "LORA"},
                      {"bias", "none"},
                      {"use_dora", false},
                      {"lora_bias", false},
                      {"use_qalora", false},
                      {"fan_in_fan_out", false},
                      {"rank_pattern", json::object()},
                      {"alpha_pattern", json::object()},
                      {"modules_to_save", json::array()},
                      {"layer_replication", json::array()},
                      {"trainable_token_indices", json::array()},
                      {"alora_invocation_tokens", json::array()},
                      {"target_parameters", json::array()}};
  const auto refuse = [&](const std::string& key) {
    throw InputError({config.path()},
                     fmt::format("{}: {} is not supported; merge the adapters with PEFT first", key,
                                 config.root()[key].dump()));
  };
  for (const auto& entry : plain.items()) {
    if (config.has(entry.key()) && config.root()[entry.key()] != entry.value()) refuse(entry.key());
  }
  // The other ways to start them also change the base model.
  const json start = config.get("init_lora_weights", json(true));
  if (start.is_string() && start != "gaussian" && start != "eva" && start != "orthogonal")
    refuse("init_lora_weights");
}

// The base model, with the adapters' settings. Our own exports also say how they were prompted.
SavedModel with_settings(const fs::path& folder, SavedModel (&open_base)(const std::string&)) {
  const JsonFile config(folder / kAdapterConfig, JsonFile::Need::required);
  refuse_other_adapters(config);
  SavedModel saved = open_base(base_folder(config, folder));
  saved.path = folder;
  const int rank = config.get<int>("r");
  const double boost = config.get("use_rslora", false) ? std::sqrt(rank) : 1;
  saved.options["lora_rank"] = scalar::print(rank);
  saved.options["lora_alpha"] = scalar::print(config.get<double>("lora_alpha") * boost);

  Metadata stated = SafetensorsFile(folder / kAdapterWeights).metadata();
  const auto take = [&](const char* key, std::string& setting) {
    if (!stated[key].empty()) setting = stated[key];
  };
  take("prompt", saved.text.steps.prompt);
  take("src_lang", saved.text.steps.language.src);
  take("tgt_lang", saved.text.steps.language.tgt);
  return saved;
}

}  // namespace

bool is_peft_folder(const std::string& path) { return fs::exists(fs::path(path) / kAdapterConfig); }

SavedModel import_peft(const std::string& folder) {
  SavedModel saved = with_settings(folder, import_huggingface);
  const auto file = std::make_shared<SafetensorsFile>(fs::path(folder) / kAdapterWeights);
  std::map<std::string, TensorView> unused;
  for (const auto& [name, tensor] : file->tensors())
    unused[HuggingFaceWeights::plain_name(
        name.substr(name.starts_with(kWrapper) ? kWrapper.size() : 0))] = tensor;

  const Transformer model(saved.spec());
  const int rank = saved.lora().lora_rank;
  for (const Target& target : targets_in(model, *saved.text.subwords.src.pretrained->family)) {
    if (!unused.contains(target.theirs('A')) || !unused.contains(target.theirs('B'))) continue;
    for (const char factor : {'A', 'B'}) {
      saved.tensors[target.ours(factor)] = {unused.extract(target.theirs(factor)).mapped()};
      saved.require_shape(target.ours(factor), target.shape(factor, rank));
    }
  }
  if (!unused.empty()) {
    throw InputError({file->file().path()},
                     fmt::format("its tensor {} is no LoRA adapter of one of this model's layers",
                                 unused.begin()->first));
  }
  saved.add_file(file->file(), file);
  return saved;
}

SavedModel describe_peft(const std::string& folder) {
  return with_settings(folder, describe_huggingface);
}

void export_peft(const SavedModel& saved, const std::string& base, const std::string& folder,
                 at::ScalarType dtype) {
  const LoraOptions lora = saved.lora();
  const auto refuse = [&](const char* reason) { throw InputError({saved.path}, reason); };
  if (!saved.has_adapters())
    refuse("it has no LoRA adapters; -format huggingface writes a whole model");
  if (!saved.text.is_pretrained())
    refuse("PEFT's adapters are for a model that came from a Hugging Face folder");
  if (lora.lora_embedding)
    refuse(
        "PEFT does not adapt a tied output layer as lora_embedding does; use -format huggingface");
  if (base.empty()) {
    refuse(
        "its frozen weights are not known to be a Hugging Face folder's. If they are, name that "
        "with -base_model; otherwise use -format huggingface");
  }

  const Family& family = *saved.text.subwords.src.pretrained->family;
  const Transformer model(saved.spec());
  ExportedTensors tensors(saved, model, dtype);
  Tokens modules;
  for (const Target& target : targets_in(model, family)) {
    if (!saved.has(target.ours('A'))) continue;
    modules.push_back(std::string(family.folder.body) + target.module);
    for (const char factor : {'A', 'B'}) {
      const Shape shape = target.shape(factor, lora.lora_rank);
      tensors.add({fmt::format("{}{}{}", kWrapper, family.folder.body, target.theirs(factor)),
                   shape, [&saved, name = target.ours(factor), shape](const RowRange& rows) {
                     saved.read(name, shape, rows);
                   }});
    }
  }

  const fs::path root = folder;
  require_writable_folder(folder);
  if (fs::exists(root / "config.json") || same_file(folder, saved.path))
    throw InputError({folder}, "this folder holds a model; choose another -output");
  fs::remove(root / kAdapterWeights);  // So that no mixture of two exports loads.
  write_file(root / kAdapterConfig,
             json_text({{"peft_type", "LORA"},
                        {"task_type", family.is_language_model ? "CAUSAL_LM" : "SEQ_2_SEQ_LM"},
                        {"base_model_name_or_path", base},
                        {"r", lora.lora_rank},
                        {"lora_alpha", lora.lora_alpha},
                        {"lora_dropout", lora.lora_dropout},
                        {"bias", "none"},
                        {"inference_mode", true},
                        {"target_modules", modules}}));
  if (saved.text.is_language_model() && !fs::exists(root / "README.md")) {
    write_file(root / "README.md",
               fmt::format("---\nlibrary_name: peft\npipeline_tag: translation\n---\n\nThese "
                           "adapters were tuned to continue this prompt:\n\n    {}\n",
                           example_prompt(saved.text)));
  }
  if (fs::path(base).is_absolute())
    log::warning(
        "{} names its base model by a path on this machine; to publish it, give -base_model",
        folder);
  const Steps& steps = saved.text.steps;
  tensors.write(root / kAdapterWeights, {{"prompt", steps.prompt},
                                         {"src_lang", steps.language.src},
                                         {"tgt_lang", steps.language.tgt}});
}

}  // namespace onmt
