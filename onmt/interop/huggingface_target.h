#pragma once

#include "onmt/interop/export.h"

namespace onmt {

// One of the model classes of `transformers`, as a place to export to.
struct HuggingFaceTarget {
  std::string_view model_type;
  std::string_view architecture;

  // The one that is nearest to this model.
  static HuggingFaceTarget of(const ModelOptions& options, const TextModel& text);

  // What it would compute differently, as "key: value".
  Tokens obstacles(const ModelOptions& options) const;

  // The entries of config.json that describe the network, but for whether its tables are tied.
  nlohmann::json config(const ModelSpec& spec, const OptionValues& run) const;

  void add_tensors(const Transformer& model, ExportedTensors& tensors) const;

  bool operator==(const HuggingFaceTarget&) const = default;
};

}  // namespace onmt
