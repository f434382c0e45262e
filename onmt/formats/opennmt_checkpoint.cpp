#include "onmt/formats/opennmt_checkpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "onmt/base/units.h"
#include "onmt/formats/opennmt_optimizer.h"
#include "onmt/formats/safetensors.h"
#include "onmt/formats/torch_file.h"

namespace onmt {
namespace {

namespace fs = std::filesystem;
using pickle::Kind;
using pickle::Value;

constexpr std::size_t kMaxTensors = 100'000;
constexpr std::int64_t kMaxTextBytes = 256'000'000;

[[noreturn]] void refuse_features() {
  throw InputError("this model uses word features, which are not supported");
}

[[noreturn]] void refuse_lora() {
  throw InputError(
      "this file holds LoRA adapters, which are not supported; merge them into their base model "
      "with OpenNMT-py's tools/lora_weights.py");
}

std::string current_name(std::string name) {
  if (name.ends_with(".lora_A") || name.ends_with(".lora_B")) refuse_lora();
  if (name.find(".emb_luts.1.") != std::string::npos) refuse_features();
  if (name.starts_with("generator.0.")) name.replace(0, name.find("0.") + 2, "generator.");
  if (name.ends_with(".a_2")) name.replace(name.size() - 3, 3, "weight");
  if (name.ends_with(".b_2")) name.replace(name.size() - 3, 3, "bias");
  return name;
}

// The dict of 3.x holds lists of tokens. Earlier ones hold torchtext fields, or are a list of
// (side, torchtext vocabulary) pairs.
const Value& token_list(const Value& vocabularies, std::string_view side) {
  if (vocabularies.kind() == Kind::list) {
    for (const Value* pair : vocabularies.items()) {
      if (pair->at(0).text() == side) return pair->at(1)["itos"];
    }
  }
  const Value& entry = vocabularies[side];
  if (entry.kind() == Kind::list) return entry;
  const Value& fields = entry["fields"];
  if (fields.is_none()) {
    throw InputError(fmt::format("there is no {} vocabulary, so this is not a text model", side));
  }
  if (fields.items().size() > 1) refuse_features();
  return fields.at(0).at(1)["vocab"]["itos"];
}

class CheckpointParser {
 public:
  explicit CheckpointParser(std::string_view bytes) : file_(bytes) {}

  OpenNmtCheckpoint parse() && {
    const Value& root = file_.root();
    if (root.kind() != Kind::dict || root["opt"].is_none() || root["vocab"].is_none()) {
      throw InputError("this PyTorch file is not an OpenNMT-py checkpoint: it lacks opt or vocab");
    }
    read_options(root["opt"]);
    read_vocabularies(root["vocab"]);
    read_tensors(root["model"], "");
    read_tensors(root["generator"], "generator.");
    checkpoint_.optimizer = read_opennmt_optimizer(file_, checkpoint_);
    return std::move(checkpoint_);
  }

 private:
  // A pickle can mention one long string or list many times, so what is copied out is counted.
  void count_text(std::size_t bytes) {
    text_bytes_ += bytes + sizeof(std::string);
    if (text_bytes_ <= kMaxTextBytes) return;
    throw InputError("its text is over the limit of " + format_bytes(kMaxTextBytes));
  }

  std::string copy_text(const Value& value) {
    count_text(value.text().size());
    return std::string(value.text());
  }

  std::optional<std::string> scalar_yaml(const Value& value) {
    count_text(0);
    switch (value.kind()) {
      case Kind::boolean:
        return value.boolean() ? "true" : "false";
      case Kind::integer:
        return std::to_string(value.integer());
      case Kind::real:
        if (!std::isfinite(value.real())) return std::nullopt;
        return fmt::to_string(value.real());
      case Kind::string:  // A JSON string is a YAML string.
        return nlohmann::json(copy_text(value))
            .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
      default:
        return std::nullopt;
    }
  }

  std::optional<std::string> yaml(const Value& value) {
    if (value.kind() != Kind::list) return scalar_yaml(value);
    std::string items;
    for (const Value* item : value.items()) {
      const auto text = scalar_yaml(*item);
      if (!text) return std::nullopt;
      items.append(items.empty() ? "" : ", ").append(*text);
    }
    return "[" + items + "]";
  }

  void read_options(const Value& options) {
    options.for_each_entry([&](const Value& name, const Value& value) {
      if (auto text = yaml(value)) checkpoint_.options[copy_text(name)] = std::move(*text);
    });
  }

  void read_vocabularies(const Value& vocabularies) {
    if (const Value& features = vocabularies["src_feats"];
        features.kind() == Kind::list && !features.items().empty()) {
      refuse_features();
    }
    checkpoint_.before_version_3 = vocabularies["src"].kind() != Kind::list;
    for (const Value* token : token_list(vocabularies, "src").items()) {
      checkpoint_.source_tokens.push_back(copy_text(*token));
    }
    for (const Value* token : token_list(vocabularies, "tgt").items()) {
      checkpoint_.target_tokens.push_back(copy_text(*token));
    }
    if (const Value& start = vocabularies["decoder_start_token"]; !start.is_none()) {
      checkpoint_.decoder_start_token = copy_text(start);
    }
  }

  void read_tensors(const Value& tensors, const std::string& prefix) {
    if (tensors.is_none()) return;
    tensors.for_each_entry([&](const Value& name, const Value& value) {
      if (checkpoint_.tensors.size() == kMaxTensors) {
        throw InputError(fmt::format("it is over the limit of {} tensors", kMaxTensors));
      }
      checkpoint_.tensors.push_back({current_name(prefix + copy_text(name)), file_.tensor(value)});
    });
  }

  TorchFile file_;
  OpenNmtCheckpoint checkpoint_;
  std::int64_t text_bytes_ = 0;
};

// Training writes <stem>.safetensors, and OpenNMT-py's converters <stem>.<shard>.safetensors.
std::vector<std::string> weight_files_beside(const fs::path& path) {
  const std::string stem = path.stem().string() + ".";
  std::vector<std::string> found;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(fs::absolute(path).parent_path(), unreadable)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(stem) && name.ends_with(".safetensors")) found.push_back(entry.path());
  }
  if (found.empty()) {
    throw InputError({path}, fmt::format("the weights were saved apart; put {}safetensors beside "
                                         "this file",
                                         stem));
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

OpenNmtCheckpoint parse_opennmt_checkpoint(std::string_view bytes) {
  return CheckpointParser(bytes).parse();
}

OpenNmtCheckpoint read_opennmt_checkpoint(const std::string& path) {
  MappedFile file(path);
  verify_torch_file(file);
  auto checkpoint = naming_file(path, [&] { return parse_opennmt_checkpoint(file.bytes()); });
  checkpoint.files.push_back(std::move(file));
  if (!checkpoint.tensors.empty()) return checkpoint;

  for (const std::string& shard : weight_files_beside(path)) {
    const std::string_view bytes = checkpoint.files.emplace_back(shard).bytes();
    naming_file(shard, [&] {
      for (auto& [name, tensor] : parse_safetensors(bytes).tensors) {
        checkpoint.tensors.push_back({current_name(std::move(name)), std::move(tensor)});
      }
    });
  }
  return checkpoint;
}

}  // namespace onmt
