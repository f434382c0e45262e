#pragma once

#include "onmt/data/batching.h"
#include "onmt/device/device.h"
#include "onmt/text/transform_options.h"
#include "onmt/translate/search_options.h"

namespace onmt {

enum class Precision { fp32, fp16, bf16, int8 };

// With fewer sentences at once, a GPU spends a decoding step waiting for its launches.
inline constexpr std::int64_t kSentencesOnGpu = 512;

// How models are loaded and run.
struct EngineOptions {
  std::vector<std::string> models;
  Precision precision = Precision::fp32;
  int gpu = -1;
  BatchType batch_type = BatchType::sents;
  std::optional<std::int64_t> batch_size;
  std::optional<std::int64_t> src_seq_length_trunc;
  TransformOptions transform;
  bool replaces_transforms = false;  // Whether an empty list means none, or the model's own.
  DeviceOptions device;

  void describe(OptionSet& option);

  // What a worker on this device takes at once, if memory allows.
  BatchLimit batch_on(c10::Device where) const;
};

// What is read and written besides the translations.
struct OutputOptions {
  std::string src;
  std::string tgt;
  std::string output = "pred.txt";
  bool resume = false;
  bool score_only = false;
  bool tgt_file_prefix = false;
  bool with_score = false;
  bool replace_unk = false;
  std::string phrase_table;
  bool report_align = false;
  bool gold_align = false;
  bool align_words = false;
  bool verbose = false;
  bool attn_debug = false;
  std::string attn_maps;
  bool report_time = false;
  std::string log_file;

  void describe(OptionSet& option);
};

// Everything that onmt_translate is told. `options` points into the other fields.
struct TranslateConfig {
  TranslateConfig();
  TranslateConfig(const TranslateConfig&) = delete;
  TranslateConfig& operator=(const TranslateConfig&) = delete;

  void check(Problems& problems) const;

  EngineOptions engine;
  OutputOptions io;
  SearchOptions search;
  OptionSet options;
};

}  // namespace onmt
