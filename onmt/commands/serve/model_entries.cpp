#include "onmt/commands/serve/model_entries.h"

#include <yaml-cpp/yaml.h>

#include <filesystem>

#include "onmt/base/line_reader.h"
#include "onmt/commands/translate/config.h"
#include "onmt/options/layer_reader.h"
#include "onmt/options/yaml.h"

namespace onmt {
namespace {

// Takes the options that were given and that a model is loaded with. Earlier ones win.
void take_options(const OptionSet& options, ModelEntry& entry) {
  const TranslatorConfig known({"model"}, {}, {});
  for (const Option& option : options.all()) {
    if (!options.given(option.name) || option.name == "model") continue;
    if (option.name == "src_lang" || option.name == "tgt_lang") {
      std::string& language = entry.languages[option.name == "src_lang" ? Side::src : Side::tgt];
      if (language.empty()) language = YAML::Load(option.text()).Scalar();
    } else if (known.options.find(option.name) != nullptr) {
      entry.options.emplace(option.name, option.text());
    }
  }
}

// They are onmt_translate's, with all of OpenNMT-py's spellings.
void read_options(const Layer& layer, ModelEntry& entry, Problems& problems) {
  TranslateConfig config;
  const std::array<const OptionSet*, 1> sets{&config.options};
  LayerReader(config.options, sets, problems).read(layer, LayerReader::Strangers::refuse, {});
  take_options(config.options, entry);
  if (entry.paths.empty()) entry.paths = config.engine.models;
  entry.ref_is_prefix = config.io.tgt_file_prefix;
  entry.replaces_unknown = config.io.replace_unk;
  for (const Option& option : config.options.all()) {
    const bool is_used = entry.options.contains(option.name) || option.name.ends_with("_lang") ||
                         option.name == "tgt_file_prefix" || option.name == "replace_unk" ||
                         option.name == "model";
    if (!is_used && option.text() != option.default_text)
      problems.warning(entry.at, option.name + " has no effect in the server");
  }
}

// Reads one model of a conf.json. A message names the line on which the model starts.
class EntryReader {
 public:
  EntryReader(Json model, Location at, std::filesystem::path root, Problems& problems)
      : model_(std::move(model)), root_(std::move(root)), problems_(problems) {
    entry_.at = std::move(at);
  }

  ModelEntry read(int free_id) {
    check_keys();
    root_ = model_.value("model_root", root_.string());
    const Json names =
        model_.contains("models") ? model_["models"] : Json::array({model_.at("model")});
    for (const Json& name : names) entry_.paths.push_back(root_ / name.get<std::string>());
    entry_.id = model_.value("id", free_id);
    entry_.loads_at_start = model_.value("load", false);
    entry_.description = {{"models", names},
                          {"opt", model_.value("opt", Json::object())},
                          {"timeout", model_.value("timeout", -1.0)}};
    entry_.idle_seconds = entry_.description["timeout"];
    entry_.stays_on_cpu = model_.value("on_timeout", "to_cpu") == "to_cpu";

    Json options = entry_.description["opt"];
    if (const Json tokenizer = model_.value("tokenizer", Json()); !tokenizer.is_null()) {
      entry_.description["tokenizer"] = tokenizer;
      for (const Side side : kSides)
        add_tokenizer(tokenizer.value(std::string(side_name(side)), tokenizer), side, options);
    }
    Layer layer{Origin::Kind::file};
    for (const auto& [key, value] : options.items())
      layer.entries.push_back({key, YAML::Load(value.dump()), entry_.at});
    read_options(layer, entry_, problems_);
    return entry_;
  }

 private:
  void check_keys() const {
    static const StringSet kRead{"id",   "model",   "models",     "model_root", "opt",
                                 "load", "timeout", "on_timeout", "tokenizer"};
    for (const auto& [key, value] : model_.items()) {
      if (kRead.contains(key) || value.empty()) continue;
      if (key == "preprocess" || key == "postprocess" || key == "custom_opt") {
        problems_.error(entry_.at, key + " is for Python functions, which this server cannot run");
      } else if (key == "features") {
        problems_.error(entry_.at, "source features are not supported");
      } else {
        problems_.warning(entry_.at, key + " has no effect here");
      }
    }
    const std::string on_timeout = model_.value("on_timeout", "to_cpu");
    if (on_timeout != "to_cpu" && on_timeout != "unload")
      problems_.error(entry_.at, "on_timeout must be to_cpu or unload");
  }

  // As the options of the transform that does the same.
  void add_tokenizer(const Json& tokenizer, Side side, Json& options) const {
    const auto key = [&](const char* name) { return fmt::format("{}_{}", side_name(side), name); };
    const auto rooted = [&](const Json& path) {
      return (root_ / path.get<std::string>()).string();
    };
    if (tokenizer.at("type") == "sentencepiece") {
      options["transforms"] = {"sentencepiece"};
      options[key("subword_model")] = rooted(tokenizer.at("model"));
      return;
    }
    if (tokenizer.at("type") != "pyonmttok")
      throw InputError(entry_.at, "a tokenizer's type must be sentencepiece or pyonmttok");
    options["transforms"] = {"onmt_tokenize"};
    Json arguments = tokenizer.value("params", Json::object());
    arguments["mode"] = tokenizer.at("mode");
    for (const auto& [name, type] :
         {std::pair("bpe_model_path", "bpe"), {"sp_model_path", "sentencepiece"}}) {
      if (!arguments.contains(name)) continue;
      options[key("subword_model")] = rooted(arguments[name]);
      options[key("subword_type")] = type;
      arguments.erase(name);
    }
    options[key("onmttok_kwargs")] = arguments;
  }

  Json model_;
  std::filesystem::path root_;
  Problems& problems_;
  ModelEntry entry_;
};

std::vector<ModelEntry> read_model_config(const std::string& path, Problems& problems) {
  constexpr std::size_t kMostBytes = 1 << 20;
  std::string text = read_text_file(path, kMostBytes);
  std::vector<ModelEntry> entries;
  Location at{path};
  try {
    const Json all = Json::parse(text);
    // JSON is YAML but for these two, and YAML's reader keeps lines.
    replace_all(text, "\t", " ");
    replace_all(text, "\\u", "\\t");
    const YAML::Node places = YAML::Load(text)["models"];
    for (const Json& model : all.at("models").get<std::vector<Json>>()) {
      at.line = places[entries.size()].Mark().line + 1;
      const auto is_taken = [&](int id) {
        return std::ranges::count(entries, id, &ModelEntry::id) > 0;
      };
      int free_id = 0;
      while (is_taken(free_id)) ++free_id;
      ModelEntry entry =
          EntryReader(model, at, all.value("models_root", "./available_models"), problems)
              .read(free_id);
      if (is_taken(entry.id) || entry.id < 0)
        problems.error(at, fmt::format("the id {} is negative or taken", entry.id));
      entries.push_back(std::move(entry));
    }
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError(at, std::string(message.substr(message.find("] ") + 2)));
  }
  if (entries.empty()) throw InputError(at, "it lists no models");
  return entries;
}

// The `models` of the server's own config.
std::vector<ModelEntry> read_model_list(const YAML::Node& list, const Location& at,
                                        Problems& problems) {
  std::vector<ModelEntry> entries;
  for (const YAML::Node& node : list) {
    ModelEntry entry{
        .id = static_cast<int>(entries.size()), .at = locate(node, at), .loads_at_start = true};
    OptionSet own;
    own("id", entry.id, at_least(0), "");
    own("name", entry.name, "").verbatim();
    own("load", entry.loads_at_start, "");
    own("timeout", entry.idle_seconds, "");
    Layer layer{Origin::Kind::file};
    for (const Entry& each : entries_of(node, entry.at, problems)) {
      Option* option = own.find(each.key);
      option != nullptr ? option->read(each.value, {Origin::Kind::file, each.at}, problems)
                        : layer.entries.push_back(each);
    }
    read_options(layer, entry, problems);
    if (entry.paths.empty()) problems.error(entry.at, "this entry of models has no model");
    const auto clashes = [&](const ModelEntry& other) {
      return other.id == entry.id || (!entry.name.empty() && other.name == entry.name);
    };
    if (std::ranges::any_of(entries, clashes))
      problems.error(entry.at, "another model has this id or name");
    entry.description = {
        {"models", entry.paths}, {"opt", Json::object()}, {"timeout", entry.idle_seconds}};
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

std::vector<ModelEntry> model_entries(const ServerConfig& config, Problems& problems) {
  std::vector<ModelEntry> entries;
  if (!config.models.IsNull()) {
    entries = read_model_list(config.models, config.options.where("models"), problems);
  } else if (config.model_config.empty()) {
    entries.push_back(
        {.paths = config.engine.models,
         .at = {"onmt_server"},
         .loads_at_start = true,
         .description = {
             {"models", config.engine.models}, {"opt", Json::object()}, {"timeout", -1}}});
  } else {
    entries = read_model_config(config.model_config, problems);
  }
  for (ModelEntry& entry : entries) {
    // The server's own limit is for all the models together.
    const bool has_own_limit = entry.options.contains("memory_limit");
    take_options(config.options, entry);
    if (!has_own_limit) entry.options.erase("memory_limit");
  }
  return entries;
}

}  // namespace onmt
