#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "onmt/options/option_set.h"
#include "onmt/options/problems.h"

namespace onmt {

enum class Program { build_vocab, train, translate };

// The options of the programs that share one YAML file. Each set has fields of its own.
struct ProgramOptions {
  OptionSet& build_vocab;
  OptionSet& train;
  OptionSet& translate;
};

struct LoadedConfig {
  // Set if the user asked only for -help, -version, -bash_completion or -save_config: print it to
  // standard output and exit with success.
  std::optional<std::string> reply;

  // Add the checks that span several options, then call report().
  Problems problems;

  // The file given as -config, if any.
  std::string path;

  // The file has encoder_type and no key of our own, so scripts for OpenNMT-py may be around it.
  bool is_opennmts = false;

  // For translation: the file describes a training run, whose options are now in the `train` set.
  // Their problems are kept apart, since they matter only if those options are used.
  bool describes_training = false;
  Problems training_problems;
};

// Fills the program's options from its arguments (without argv[0]), their -config file and all that
// it extends. Training also fills `translate` from the `translate:` section. `summary` heads -help.
// Throws InputError only if a file cannot be read as YAML, or -save_config meets errors.
LoadedConfig load_config(Program program, std::string_view summary, const ProgramOptions& options,
                         std::span<const std::string> arguments);

// The same for a program that takes flags only.
LoadedConfig load_flags(std::string_view program, std::string_view summary, OptionSet& options,
                        std::span<const std::string> arguments);

// Likewise, but its -config may name a file of its own options, and of no other keys.
LoadedConfig load_own_config(std::string_view program, std::string_view summary, OptionSet& options,
                             std::span<const std::string> arguments);

}  // namespace onmt
