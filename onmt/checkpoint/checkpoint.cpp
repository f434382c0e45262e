#include "onmt/checkpoint/checkpoint.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "onmt/checkpoint/element_type.h"
#include "onmt/checkpoint/migration.h"
#include "onmt/formats/safetensors.h"

namespace onmt {
namespace {

constexpr const char* kVersionKey = "onmt_format_version";
constexpr const char* kOptionsKey = "options";
constexpr const char* kStateKey = "training_state";
constexpr std::string_view kTextPrefix = "text/";

int readable_version(const SafetensorsFile& file, const std::string& path) {
  const auto entry = file.metadata().find(kVersionKey);
  int version = 0;
  if (entry == file.metadata().end() || !scalar::parse(entry->second, version)) {
    throw InputError({path},
                     "this safetensors file is not an onmt checkpoint; for a Hugging Face model, "
                     "name its folder");
  }
  if (version > kCheckpointVersion) {
    throw InputError({path},
                     fmt::format("it has format version {}, and this release reads up to {}; "
                                 "use a newer onmt",
                                 version, kCheckpointVersion));
  }
  return version;
}

}  // namespace

CheckpointTensor CheckpointTensor::of(std::string name, const Tensor& tensor) {
  return {std::move(name), tensor.sizes().vec(),
          [tensor](const RowRange& rows) { rows.values.copy_(rows.of(tensor)); },
          tensor.scalar_type()};
}

std::int64_t CheckpointTensor::bytes() const { return byte_count(element_type_of(dtype), shape); }

void write_checkpoint(const std::string& path, const CheckpointContents& contents) {
  using nlohmann::json;
  Metadata metadata{
      {kVersionKey, std::to_string(kCheckpointVersion)},
      {kOptionsKey, json(contents.options).dump(-1, ' ', false, json::error_handler_t::replace)}};
  if (contents.state) metadata[kStateKey] = contents.state->to_json();

  // Wider types come first, so that every tensor is aligned.
  std::vector<CheckpointTensor> tensors = contents.tensors;
  std::ranges::stable_sort(tensors, std::greater(), [](const CheckpointTensor& tensor) {
    return c10::elementSize(tensor.dtype);
  });
  const TextModel::Blobs blobs = contents.text.to_blobs();
  std::vector<TensorDeclaration> declarations;
  declarations.reserve(contents.tensors.size() + blobs.size());
  for (const CheckpointTensor& tensor : tensors) {
    declarations.push_back({tensor.name, element_type_of(tensor.dtype), tensor.shape});
  }
  for (const auto& [name, bytes] : blobs) {
    declarations.push_back(
        {std::string(kTextPrefix) + name, ElementType::uint8, {std::ssize(bytes)}});
  }

  SafetensorsWriter writer(path, declarations, metadata);
  for (const CheckpointTensor& tensor : tensors) {
    for_each_row_range(tensor.shape, tensor.dtype, [&](const RowRange& rows) {
      tensor.read(rows);
      writer.append(bytes_of(rows.values));
    });
  }
  for (const auto& [name, bytes] : blobs) writer.append(bytes);
  writer.commit();
}

SavedModel read_checkpoint(const std::string& path) {
  const auto file = std::make_shared<SafetensorsFile>(path);
  const int version = readable_version(*file, path);
  file->verify();

  StoredRun run;
  std::map<std::string, SavedModel::Stored> tensors;
  for (const auto& [name, tensor] : file->tensors()) {
    if (name.starts_with(kTextPrefix)) {
      run.text[name.substr(kTextPrefix.size())] = tensor.bytes;
    } else {
      tensors[name] = {tensor};
    }
  }
  try {
    const Metadata& metadata = file->metadata();
    run.options = nlohmann::json::parse(metadata.at(kOptionsKey));
    if (metadata.contains(kStateKey)) run.state = metadata.at(kStateKey);
    migrate(version, run);
    SavedModel saved{path, run.options, TextModel::from_blobs(run.text), std::move(tensors)};
    if (!run.state.empty()) saved.state = TrainingState::from_json(run.state);
    saved.release = [file](std::string_view bytes) { file->file().release(bytes); };
    saved.files = {&file->file()};
    return saved;
  } catch (const std::exception& error) {
    throw InputError({path}, fmt::format("the checkpoint is malformed: {}", error.what()));
  }
}

}  // namespace onmt
