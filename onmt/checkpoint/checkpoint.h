#pragma once

#include "onmt/checkpoint/saved_model.h"

// Our checkpoint: one safetensors file with a checksum. docs/checkpoints.md gives the layout.
namespace onmt {

inline constexpr int kCheckpointVersion = 1;

struct CheckpointTensor {
  std::string name;
  Shape shape;
  std::function<Tensor()> get;  // Called once, so that only one tensor need exist at a time.
};

struct CheckpointContents {
  OptionValues options;
  const TextModel& text;
  std::vector<CheckpointTensor> tensors;
  std::optional<TrainingState> state;
  at::ScalarType dtype = at::kFloat;
};

// Atomic, and allocates nothing on the tensors' device.
void write_checkpoint(const std::string& path, const CheckpointContents& contents);

// Throws InputError for a file that is truncated, altered, or from a later release.
SavedModel read_checkpoint(const std::string& path);

}  // namespace onmt
