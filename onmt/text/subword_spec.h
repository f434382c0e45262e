#pragma once

#include <memory>
#include <string>

#include "onmt/text/pretrained.h"
#include "onmt/text/subword_model.h"
#include "onmt/text/transform_options.h"

namespace onmt {

// One side's subword model by content, so that it depends on no file.
struct SubwordSpec {
  std::string model;                     // A SentencePiece model's bytes, or BPE merges.
  std::string name;                      // What messages call it.
  SubwordType type = SubwordType::none;  // For onmt_tokenize, as are the kwargs.
  std::string kwargs = "{'mode': 'none'}";
  AllowedPieces allowed;
  // The model was trained on merges that started with each combining mark cut from its letter.
  bool cuts_marks = false;
  std::optional<PretrainedText> pretrained;  // The same on both sides.

  // Merges and pretrained tokenisers leave these uncut. Otherwise, a SentencePiece model holds its
  // own, as user symbols.
  Tokens whole_words;

  // A SentencePiece model is a protocol buffer, whose first tag happens to be a line feed.
  bool is_sentencepiece() const { return model.starts_with('\n'); }

  // Takes over whatever the options set, and reads the files that they name.
  void update(const TransformOptions::PerSide& options);

  // Throws InputError if onmt_tokenize cannot do what the options ask for. Reads no file.
  static void check_tokenizer(const TransformOptions::PerSide& options, Side side);

  // The model that a subword transform uses; null if onmt_tokenize has nothing to do.
  std::shared_ptr<const SubwordModel> load(TransformKind kind, Side side) const;

  bool operator==(const SubwordSpec&) const = default;
};

}  // namespace onmt
