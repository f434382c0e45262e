#include "onmt/interop/hub_model.h"

#include <fmt/format.h>
#include "onmt/formats/huggingface_folder.h"
#include "onmt/hub/repository.h"
#include "onmt/interop/huggingface.h"
#include "onmt/text/regex.h"

namespace onmt {
namespace {

// Of the first kind that the model has: one file, or the shards that an index lists.
Tokens weight_files(const HubRepository& repository) {
  const auto has = [&](const std::string& file) {
    return std::ranges::count(repository.files(), file) > 0;
  };
  for (const std::string whole :
       {"adapter_model.safetensors", "model.safetensors", "pytorch_model.bin"}) {
    if (has(whole)) return {whole};
    if (!has(whole + ".index.json")) continue;
    repository.download(whole + ".index.json");
    const JsonFile index(repository.folder() / (whole + ".index.json"), JsonFile::Need::required);
    StringSet shards;
    for (const auto& [tensor, shard] : index.get<std::map<std::string, std::string>>("weight_map"))
      shards.insert(shard);
    Tokens files = repository.files();
    std::erase_if(files, [&](const std::string& file) { return !shards.contains(file); });
    return files;
  }
  return {};
}

}  // namespace

std::string hub_folder(const std::string& name, HubFiles wanted) {
  static const Regex kSmallFile(
      R"(^(?:(?:adapter_|generation_|tokenizer_)?config|tokenizer|(?:target_)?vocab|added_tokens|special_tokens_map)\.json$|)"
      R"(^(?:merges\.txt|chat_template\.jinja|(?:spiece|sentencepiece\.bpe|tokenizer)\.model|(?:source|target)\.spm)$)");
  HubRepository repository(name);
  if (const auto pinned = repository.cached(HubRepository::kPinned); !pinned.empty()) return pinned;
  if (const std::string failure = repository.list(); !failure.empty()) {
    if (const auto theirs = repository.cached("main"); !theirs.empty()) return theirs;
    throw InputError(
        {name},
        fmt::format("there is no such file, nor such a model in Hugging Face's cache, and {}",
                    failure));
  }
  for (const std::string& file : repository.files()) {
    if (kSmallFile.occurs_in(file)) repository.download(file);
  }
  const std::filesystem::path folder = repository.folder();
  const JsonFile adapter(folder / "adapter_config.json", JsonFile::Need::optional);
  if (!adapter.has("base_model_name_or_path")) require_known_family(folder);
  if (wanted == HubFiles::without_weights) return folder;
  for (const std::string& file : weight_files(repository)) repository.download(file);
  repository.pin();
  return folder;
}

}  // namespace onmt
