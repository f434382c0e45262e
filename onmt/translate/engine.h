#pragma once

#include "onmt/text/text_codec.h"
#include "onmt/translate/config.h"
#include "onmt/translate/ensemble.h"
#include "onmt/translate/search.h"

namespace onmt {

// The rules that follow from the options and from the model's text.
SearchRules search_rules(const SearchOptions& options, const TextCodec& codec,
                         const Markers& markers);

// Models loaded for inference, with the tokeniser that they share. Threads can share one.
class Engine {
 public:
  Engine(const EngineOptions& options, const ops::Backend& backend);

  // Opens the device that the options ask for, and caps its memory.
  static ops::Backend open_backend(const EngineOptions& options);

  const Ensemble& ensemble() const { return ensemble_; }
  const TextCodec& codec() const { return *codec_; }
  SearchRules rules(const SearchOptions& options) const {
    return search_rules(options, *codec_, markers_);
  }

  // What a pretrained model's makers chose for search options.
  const OptionValues& search_defaults() const { return search_defaults_; }

  // Tokens past this are not read: full attention takes time in the square of the length.
  std::int64_t longest_input() const { return longest_input_; }

  // The models were made for no more tokens than this, and tend to lose the rest.
  std::int64_t positions() const { return positions_; }

 private:
  std::vector<std::unique_ptr<Transformer>> models_;
  Ensemble ensemble_;
  std::optional<TextCodec> codec_;
  Markers markers_;
  OptionValues search_defaults_;
  std::int64_t longest_input_ = 0;
  std::int64_t positions_ = std::numeric_limits<std::int64_t>::max();
};

}  // namespace onmt
