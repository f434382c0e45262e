#pragma once

#include <gmock/gmock.h>

#include "onmt/options/config.h"
#include "tests/options/sample_options.h"
#include "tests/support/files.h"

namespace onmt::testing {

// One start of a program, with fresh options.
struct Start {
  Start(Program program, const std::vector<std::string>& arguments) {
    vocab("n_sample", n_sample, "Lines to count.");
    loaded =
        load_config(program, "A sample.", {vocab, train.options, translate.options}, arguments);
  }

  const std::vector<std::string>& errors() const { return loaded.problems.errors(); }
  const std::vector<std::string>& warnings() const { return loaded.problems.warnings(); }
  const std::vector<std::string>& notes() const { return loaded.problems.notes(); }

  int n_sample = 0;
  OptionSet vocab;
  Declared<SampleTraining> train;
  Declared<SampleTranslation> translate;
  LoadedConfig loaded;
};

class Loading : public ::testing::Test {
 protected:
  Start start(Program program, std::string_view yaml, std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"-config", dir_.write("run.yaml", yaml)});
    return {program, flags};
  }
  Start train(std::string_view yaml, std::vector<std::string> flags = {}) {
    return start(Program::train, yaml, std::move(flags));
  }

  // The message of the InputError that loading throws.
  std::string refusal(std::string_view yaml) {
    try {
      train(yaml);
    } catch (const InputError& error) {
      return error.what();
    }
    return "not refused";
  }

  TempDir dir_;
};

// Matches a list of exactly as many messages, each containing its text.
template <class... Texts>
auto Say(const Texts&... texts) {
  return ::testing::ElementsAre(::testing::HasSubstr(texts)...);
}

}  // namespace onmt::testing
