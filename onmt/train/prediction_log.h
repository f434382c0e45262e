#pragma once

#include <map>
#include <string>
#include <vector>

#include "onmt/data/validation_stream.h"

namespace onmt {

struct TranslatedLine : ValidationBatch::Origin {
  std::string translation;
};

// Keeps one validation's translations: a few for the report, and all if they are to be written.
class PredictionLog {
 public:
  // An empty path writes nothing.
  explicit PredictionLog(std::string path) : path_(std::move(path)) {}

  void add(TranslatedLine prediction);

  // Writes the file in the corpus's order, and returns the few. They are the same lines in every
  // validation on this corpus, so that runs and steps can be compared.
  std::vector<TranslatedLine> finish();

 private:
  std::string path_;
  std::vector<TranslatedLine> all_;
  std::map<std::uint64_t, TranslatedLine> samples_;  // By the line's lot; the lowest stay.
};

}  // namespace onmt
