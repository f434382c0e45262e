#pragma once

#include "onmt/text/text_codec.h"
#include "onmt/translate/config.h"
#include "onmt/translate/ensemble.h"
#include "onmt/translate/search.h"

namespace onmt {

// Models loaded for inference, with the tokeniser that they share. Threads can share one.
class Engine {
 public:
  Engine(const EngineOptions& options, const ops::Backend& backend);

  // Opens the device that the options ask for, and caps its memory.
  static ops::Backend open_backend(const EngineOptions& options);

  const Ensemble& ensemble() const { return ensemble_; }
  const TextCodec& codec() const { return *codec_; }
  SearchRules rules(const SearchOptions& options) const;

  // Tokens past this are not read: full attention takes time in the square of the length.
  std::int64_t longest_input() const { return longest_input_; }

 private:
  std::vector<std::unique_ptr<Transformer>> models_;
  Ensemble ensemble_;
  std::optional<TextCodec> codec_;
  Markers markers_;
  std::int64_t longest_input_ = 0;
};

}  // namespace onmt
