#pragma once

#include "onmt/commands/commands.h"
#include "onmt/commands/translate/config.h"
#include "onmt/options/config.h"
#include "onmt/train/config.h"

namespace onmt {

// The options of the three programs that share one YAML file.
struct Config {
  Config();

  // Nothing if the user only asked a question, such as -help, which has then been answered.
  std::optional<LoadedConfig> load(Program program, std::string_view summary, Arguments arguments);

  // onmt_build_vocab reads a part of training's options, into fields of its own.
  DataOptions vocabulary_data;
  BuildOptions vocabulary_build;
  std::string vocabulary_parent;
  std::string vocabulary_log_file;
  OptionSet build_vocab;

  TrainConfig train;
  TranslateConfig translate;
};

// For a program that takes flags only. False if the user only asked a question.
bool read_flags(std::string_view program, std::string_view summary, OptionSet& options,
                Arguments arguments, std::initializer_list<const char*> required);

// Throws InputError if writing `output` would destroy one of the inputs.
void require_distinct(const std::string& output, std::span<const std::string> inputs);

// Copies the log to `path`, if there is one and it is none of the inputs.
void open_log(const std::string& path, std::span<const std::string> inputs);

// Adds the files that the options name to `others`.
std::vector<std::string> inputs_of(const TransformOptions& options,
                                   std::vector<std::string> others);
std::vector<std::string> inputs_of(const DataOptions& options, std::vector<std::string> others);

}  // namespace onmt
