#include "onmt/interop/open_model.h"

#include <filesystem>

#include "onmt/base/mapped_file.h"
#include "onmt/checkpoint/checkpoint.h"
#include "onmt/interop/opennmt.h"

namespace onmt {

namespace fs = std::filesystem;

std::string resolve_model_path(const std::string& path) {
  if (fs::exists(path) || fs::path(path).extension() != ".pt") return path;
  const fs::path ours = fs::path(path).replace_extension(".safetensors");
  return fs::exists(ours) ? ours.string() : path;
}

SavedModel open_model(const std::string& path) {
  const std::string found = resolve_model_path(path);
  const MappedFile file(found);
  // A safetensors file starts with the size of its JSON header.
  constexpr std::size_t kHeaderStart = 8;
  const std::string_view bytes = file.bytes();
  const bool is_safetensors = bytes.size() > kHeaderStart && bytes[kHeaderStart] == '{';
  if (is_safetensors || found.ends_with(".safetensors")) return read_checkpoint(found);
  return import_opennmt(found);
}

}  // namespace onmt
