#include "onmt/interop/open_model.h"

#include <filesystem>
#include <set>

#include "onmt/base/mapped_file.h"
#include "onmt/checkpoint/checkpoint.h"
#include "onmt/formats/opennmt_writer.h"
#include "onmt/hub/repository.h"
#include "onmt/interop/hub_model.h"
#include "onmt/interop/huggingface.h"
#include "onmt/interop/marian.h"
#include "onmt/interop/opennmt.h"
#include "onmt/interop/peft.h"
#include "onmt/metrics/metric_model.h"

namespace onmt {

namespace fs = std::filesystem;

std::string resolve_model_path(const std::string& path) {
  if (is_hub_name(path)) return hub_folder(path);
  if (fs::path(path).extension() != ".pt") return path;
  const fs::path ours = fs::path(path).replace_extension(".safetensors");
  return fs::exists(ours) && (!fs::exists(path) || are_twins(path, ours)) ? ours.string() : path;
}

std::vector<std::string> files_behind(const std::string& path) {
  const std::string found = resolve_model_path(path);
  return found != path && fs::exists(path) ? std::vector{found, path} : std::vector{found};
}

std::vector<std::string> model_files(const std::string& path) {
  const std::string found = resolve_model_path(path);
  if (!fs::is_directory(found)) return {found};
  const std::set<fs::path> kinds{".safetensors", ".bin", ".json", ".spm", ".model", ".npz", ".yml"};
  std::set<std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(found)) {
    const fs::path& file = entry.path();
    if (kinds.contains(file.extension()) || file.filename() == "merges.txt") files.insert(file);
  }
  return {files.begin(), files.end()};
}

namespace {

using ModelReader = SavedModel (&)(const std::string&);

SavedModel read_by_format(const std::string& path, const TransformOptions& text,
                          decltype(import_marian)& marian, ModelReader huggingface,
                          ModelReader peft, ModelReader opennmt) {
  const std::string found = resolve_model_path(path);
  if (MetricModel::network_in(found)) {
    throw InputError({found},
                     "this model judges translations, and writes none; it is for -metric_model, "
                     "-rerank_model or onmt_clean");
  }
  if (is_peft_folder(found)) return peft(found);
  if (is_marian_model(found))
    return marian(found, {text.sides.src.subword_model, text.sides.tgt.subword_model});
  if (fs::is_directory(found)) return huggingface(found);
  if (fs::path(found).filename() == "pytorch_model.bin" && fs::exists(found)) {
    throw InputError({found}, "for a Hugging Face model, name its folder instead of this file");
  }
  const MappedFile file(found);
  // A safetensors file starts with the size of its JSON header.
  constexpr std::size_t kHeaderStart = 8;
  const std::string_view bytes = file.bytes();
  if (bytes.starts_with("GGUF"))
    throw InputError({found}, "GGUF is not supported; download the model's folder of safetensors");
  const bool is_safetensors = bytes.size() > kHeaderStart && bytes[kHeaderStart] == '{';
  if (is_safetensors || found.ends_with(".safetensors")) return read_checkpoint(found);
  return opennmt(found);
}

}  // namespace

SavedModel open_model(const std::string& path, const TransformOptions& text) {
  return read_by_format(path, text, import_marian, import_huggingface, import_peft, import_opennmt);
}

std::vector<SavedModel> open_models(const std::vector<std::string>& paths,
                                    const TransformOptions& text) {
  std::vector<SavedModel> opened;
  opened.reserve(paths.size());
  for (const std::string& path : paths) opened.push_back(open_model(path, text));
  return opened;
}

SavedModel describe_model(const std::string& path) {
  return read_by_format(path, {}, describe_marian, describe_huggingface, describe_peft,
                        describe_opennmt);
}

}  // namespace onmt
