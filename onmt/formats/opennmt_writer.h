#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "onmt/formats/safetensors.h"
#include "onmt/formats/zip_writer.h"

namespace onmt {

// All of an OpenNMT-py checkpoint but the tensors' values.
struct OpenNmtOutline {
  nlohmann::json options;
  nlohmann::json vocabularies;
  nlohmann::json optimizer;
  std::vector<TensorDeclaration> tensors;   // The generator's names start with "generator.".
  std::string twin;                         // The checksum of our own file of this model, if any.
  std::map<std::string, std::string> text;  // Our text model's blobs, which PyTorch passes over.
};

// Writes a .pt as torch.save does, atomically and holding no tensor.
class OpenNmtWriter {
 public:
  OpenNmtWriter(const std::string& path, const OpenNmtOutline& outline);

  // The tensors come in the outline's order, each as row-major bytes in pieces of any size.
  void start_tensor();
  void append(std::string_view bytes) { zip_.append(bytes); }

  void commit() { zip_.commit(); }

 private:
  ZipWriter zip_;
  std::vector<TensorDeclaration> tensors_;
  std::size_t started_ = 0;
};

// OpenNmtOutline::text; empty in any other .pt.
std::map<std::string, std::string> text_beside_pickle(const MappedFile& file);

// Whether the .pt names the other file's checksum as its twin's. That mark lies outside the pickle,
// so a file that Python has loaded, changed and saved again has none.
bool are_twins(const std::string& pt_path, const std::string& safetensors_path);

}  // namespace onmt
