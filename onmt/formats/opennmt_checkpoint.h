#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "onmt/base/mapped_file.h"
#include "onmt/formats/tensor_view.h"

namespace onmt {

struct AdamMoments {
  std::string parameter;  // A tied parameter goes by its first name in `tensors`.
  TensorView mean;        // exp_avg
  TensorView square;      // exp_avg_sq
  std::int64_t updates = 0;
};

struct OpenNmtOptimizer {
  // Both are the next step to take: 101 in a file saved at step 100.
  std::int64_t training_step = 1;
  std::int64_t decay_step = 1;
  std::vector<AdamMoments> moments;
  std::string why_no_moments;  // Set if the file has optimiser state that cannot be used.
};

// A .pt file of OpenNMT-py 1.2, 2.x or 3.x, with their differences of layout removed.
struct OpenNmtCheckpoint {
  // Under the names that the file uses (2.x says rnn_size), as YAML: 8, 1e-06, true, "relu", [0.1].
  // Those that are None, or neither a scalar nor a list of scalars, are left out.
  std::map<std::string, std::string> options;

  bool before_version_3 = false;

  // In id order.
  std::vector<std::string> source_tokens;
  std::vector<std::string> target_tokens;
  std::string decoder_start_token = "<s>";

  // Named as in 3.x, generator.weight and generator.bias among them. A tied tensor appears under
  // each of its names.
  std::vector<NamedTensorView> tensors;

  std::optional<OpenNmtOptimizer> optimizer;  // Absent once released or averaged.

  std::vector<MappedFile> files;  // What the tensors point into.
};

// Refuses, with the reason, a damaged file, word features, LoRA adapters and other programs' files.
OpenNmtCheckpoint read_opennmt_checkpoint(const std::string& path);

// The same from bytes that the caller keeps. `tensors` is empty if the weights were saved beside
// the file, with save_format: safetensors.
OpenNmtCheckpoint parse_opennmt_checkpoint(std::string_view bytes);

}  // namespace onmt
