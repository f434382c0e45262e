#pragma once

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include "onmt/data/build_vocabulary.h"
#include "onmt/data/text_setup.h"
#include "tests/support/files.h"
#include "tests/text/support.h"

namespace onmt::testing {

inline std::string as_file(const Tokens& lines) { return join(lines, "\n") + "\n"; }

// Corpora in a fresh folder, and the config that names them.
class DataTest : public ::testing::Test {
 protected:
  DataTest() {
    options.vocabulary.files.src.path = dir / "vocab";
    options.vocabulary.share_vocab = true;
  }

  CorpusOptions& add(const std::string& name, const std::string& src, const std::string& tgt) {
    return options.corpora.emplace_back(CorpusOptions{
        .name = name, .path = {dir.write(name + ".src", src), dir.write(name + ".tgt", tgt)}});
  }

  // Both sides of line 7 of corpus "a" start with the word a7, and go on for a while.
  CorpusOptions& add_numbered(const std::string& name, int lines) {
    Sided<Tokens> text;
    for (int i = 1; i <= lines; ++i) {
      text.src.push_back(fmt::format("{}{} {}", name, i, join(Tokens(i % 7, "x"))));
      text.tgt.push_back(fmt::format("{}{} {}", name, i, join(Tokens(i % 5, "y"))));
    }
    return add(name, as_file(text.src), as_file(text.tgt));
  }

  // Reads config lines on top of the options so far.
  Problems configure(const std::string& yaml) {
    OptionSet declared;
    options.describe(declared);
    Problems problems;
    declared.read(YAML::Load(yaml), {"run.yaml", 1}, problems);
    return problems;
  }

  // As onmt_train starts.
  void open() {
    dataset.emplace(options);
    build_missing_vocabulary(*dataset, {.learn_subwords_size = 60});
    text = make_text_model(options);
  }

  TempDir dir;
  DataOptions options;
  std::optional<Dataset> dataset;
  std::optional<TextModel> text;
};

}  // namespace onmt::testing
