#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "onmt/base/atomic_file.h"
#include "onmt/base/mapped_file.h"
#include "onmt/formats/checksum.h"
#include "onmt/formats/tensor_view.h"

// The safetensors format: the size of a JSON header, the header, then every tensor's bytes. Our
// files add the metadata entry "checksum", which covers the whole file.
namespace onmt {

inline constexpr std::int64_t kMaxSafetensorsHeaderBytes = 100'000'000;  // The format's own limit.

using Metadata = std::map<std::string, std::string>;

struct SafetensorsContents {
  Metadata metadata;
  std::vector<NamedTensorView> tensors;  // In the order of their bytes; all contiguous.
};

SafetensorsContents parse_safetensors(std::string_view bytes);

// Any standard file. Opening it reads only the header, yet notices truncation.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const std::string& path);

  // Throws InputError unless the file has our checksum and matches it. Leaves nothing resident.
  void verify() const;

  const Metadata& metadata() const { return contents_.metadata; }
  const std::vector<NamedTensorView>& tensors() const { return contents_.tensors; }
  const MappedFile& file() const { return file_; }

 private:
  MappedFile file_;
  SafetensorsContents contents_;
};

struct TensorDeclaration {
  std::string name;
  ElementType type;
  Shape shape;
};

// Writes atomically, holding no tensor. The same input gives the same bytes.
class SafetensorsWriter {
 public:
  // Names and metadata must be UTF-8; other bytes belong in a uint8 tensor. The format allows no
  // padding, so tensors are aligned only if wider types come first.
  SafetensorsWriter(const std::string& path, const std::vector<TensorDeclaration>& tensors,
                    const Metadata& metadata);

  // The tensors' row-major bytes, in the order declared and in pieces of any size.
  void append(std::string_view bytes);

  void commit();

 private:
  AtomicFile file_;
  Checksum checksum_;
  std::int64_t checksum_offset_ = 0;
  std::int64_t final_size_ = 0;
};

}  // namespace onmt
