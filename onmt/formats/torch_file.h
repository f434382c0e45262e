#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "onmt/base/mapped_file.h"
#include "onmt/formats/pickle.h"
#include "onmt/formats/tensor_view.h"

namespace onmt {

// What torch.save wrote, as a zip or in the form from before PyTorch 1.6. Nothing in it is
// executed. Values and tensors point into the bytes, which must outlive them.
class TorchFile {
 public:
  explicit TorchFile(std::string_view bytes);

  const pickle::Value& root() const { return document_->root(); }

  // Throws InputError if the value is not a tensor or parameter.
  TensorView tensor(const pickle::Value& value) const;

 private:
  void read_zip(std::string_view bytes);
  void read_legacy(std::string_view bytes);

  std::optional<pickle::Document> document_;
  std::map<std::string_view, std::string_view> storages_;
};

// Whether the bytes start as a file from torch.save does.
bool is_torch_file(std::string_view bytes);

// Throws InputError if the file has checksums and fails one. Leaves nothing resident.
void verify_torch_file(const MappedFile& file);

}  // namespace onmt
