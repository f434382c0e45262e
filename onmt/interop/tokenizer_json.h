#pragma once

#include "onmt/formats/huggingface_folder.h"
#include "onmt/text/words.h"

namespace onmt {

// The SentencePiece model that a tokenizer.json was converted from, as far as cutting text goes.
// The `special` tokens are never found in text. Throws InputError if it has a step that
// SentencePiece lacks.
std::string sentencepiece_model_of(const JsonFile& tokenizer, const Tokens& special);

// A merge is written as a pair, or as one string with a space in it.
std::string merge_as_line(const nlohmann::json& merge);

}  // namespace onmt
