#pragma once

#include <map>
#include <string>

#include "onmt/text/text_model.h"

namespace onmt {

// A model's way with text, as the files of one of the tokenisers of `transformers`.
struct ExportedTokenizer {
  std::map<std::string, std::string> files;  // By name.
  std::string padding;                       // The token.
  bool takes_languages = false;              // Whether it has the settings src_lang and tgt_lang.
};

// What such a tokeniser could not do.
Tokens tokenizer_obstacles(const TextModel& text);

// `tags` are words that a source may start with, and that the subword model does not get to cut.
ExportedTokenizer export_tokenizer(const TextModel& text, const Tokens& tags);

}  // namespace onmt
