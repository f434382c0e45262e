#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "onmt/text/family.h"
#include "onmt/text/sides.h"
#include "onmt/text/subword_model.h"

namespace onmt {

// The markers and language tags that go around a pair's pieces.
struct Frame {
  Sided<Tokens> before;
  Sided<Tokens> after;

  int size(Side side) const { return static_cast<int>(before[side].size() + after[side].size()); }
};

// How a pretrained model wants its text, besides its subword models.
struct PretrainedText {
  const Family* family = nullptr;
  Tokens language_tags;
  Tokens silent;  // Control tokens, which a translation's text leaves out.

  // The language that a token of this family names; empty if it is no tag.
  std::string_view language_of(std::string_view token) const;

  // Throws InputError, with the nearest names, unless the model knows the language on that side.
  std::string tag(const std::string& language, Side side) const;

  // Also throws if a language is empty that the model cannot do without.
  Frame frame(const Sided<std::string>& languages) const;

  // `name` stands for the subword model in messages.
  std::shared_ptr<const SubwordModel> tokenizer(std::string_view model, const std::string& name,
                                                const AllowedPieces& allowed) const;

  bool operator==(const PretrainedText&) const = default;
};

}  // namespace onmt
