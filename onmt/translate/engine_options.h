#pragma once

#include "onmt/data/batching.h"
#include "onmt/device/device.h"
#include "onmt/text/transform_options.h"

namespace onmt {

enum class Precision { automatic, fp32, fp16, bf16, int8, int4 };

// With fewer sentences at once, a GPU spends a decoding step waiting for its launches.
inline constexpr std::int64_t kSentencesOnGpu = 512;

// How models are loaded and run.
struct EngineOptions {
  std::vector<std::string> models;
  std::string rerank_model;
  Precision precision = Precision::automatic;
  int gpu = -1;
  BatchType batch_type = BatchType::sents;
  std::optional<std::int64_t> batch_size;
  std::optional<std::int64_t> src_seq_length_trunc;
  TransformOptions transform;
  bool replaces_transforms = false;  // Whether an empty list means none, or the model's own.
  DeviceOptions device;

  void describe(OptionSet& option);
  void describe_hardware(OptionSet& option);  // Only the device.

  // What a worker on this device takes at once, if memory allows.
  BatchLimit batch_on(c10::Device where, bool is_language_model, std::int64_t weight_count) const;

  c10::Device wanted_device() const;

  // Of the activations. Some models overflow in fp16, which only opening them shows.
  c10::ScalarType dtype(bool overflows_fp16 = false) const;
};

}  // namespace onmt
