#include "onmt/text/pretrained.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "onmt/base/error.h"
#include "onmt/options/spelling.h"
#include "onmt/options/yaml.h"
#include "onmt/text/byte_bpe.h"
#include "onmt/text/sentencepiece.h"
#include "onmt/text/vocabulary.h"

namespace onmt {
namespace {

// What a family's own tokeniser does before and after its subword model.
class FamilyTokenizer final : public SubwordModel {
 public:
  FamilyTokenizer(const PretrainedText& text, std::unique_ptr<const SubwordModel> model)
      : family_(*text.family),
        silent_(text.silent.begin(), text.silent.end()),
        model_(std::move(model)) {}

  Tokens encode(const Tokens& words, const Sampling& sampling) const override {
    std::string text = join(words);
    Tokens pieces;
    const std::size_t tag_end = text.find(family_.tag_close);
    if (family_.tags == Family::Tags::target_in_source && text.starts_with(family_.tag_open) &&
        tag_end != std::string::npos) {
      pieces.push_back(text.substr(0, tag_end + family_.tag_close.size()));
      text.erase(0, pieces.back().size());
    }
    std::ranges::move(model_->encode({text}, sampling), std::back_inserter(pieces));
    if (family_.keeps_last_space && ends_in_space(text)) pieces.emplace_back(kSpacer);
    return pieces;
  }

  std::string decode(const Tokens& pieces) const override {
    Tokens spoken = pieces;
    std::erase_if(spoken, [&](const std::string& piece) {
      return silent_.contains(piece) || piece.starts_with(kFillerToken);
    });
    std::string text = model_->decode(spoken);
    // Marian's vocabulary also has the other side's pieces, which this model passes through.
    if (!family_.is_byte_level) replace_all(text, kSpacer, " ");
    return text;
  }

 private:
  // SentencePiece drops a line's last space, and NLLB's tokeniser keeps it. Only the model knows
  // what it takes for a space, so it is asked whether a letter after the end would start a word.
  bool ends_in_space(const std::string& text) const {
    if (text.empty() || (text.back() > ' ' && text.back() < '\x7f')) return false;
    return join(model_->encode({"a" + text + "a"}, {}), "").ends_with(std::string(kSpacer) + "a");
  }

  const Family& family_;
  StringSet silent_;
  std::unique_ptr<const SubwordModel> model_;
};

std::string_view enclosed_in(std::string_view token, std::string_view open,
                             std::string_view close) {
  const std::size_t marks = open.size() + close.size();
  if (token.size() <= marks || !token.starts_with(open) || !token.ends_with(close)) return {};
  return token.substr(open.size(), token.size() - marks);
}

// A misspelling, or a longer or shorter code for the same language, as de is for deu_Latn.
bool resembles_language(std::string_view given, std::string_view known) {
  const auto starts = [](std::string_view part, std::string_view whole) {
    return edits_between(part, whole.substr(0, part.size())) == 0;
  };
  const auto code = [](std::string_view name) { return name.substr(0, name.find_first_of("_-")); };
  constexpr std::size_t kLongestBareCode = 3;
  const int most_edits = known.size() > kLongestBareCode ? kTypoEdits : 1;
  return starts(code(given), known) || starts(code(known), given) ||
         edits_between(given, known) <= most_edits;
}

Tokens languages_in(const PretrainedText& text) {
  Tokens names;
  for (const std::string& tag : text.language_tags) names.emplace_back(text.language_of(tag));
  return names;
}

}  // namespace

std::string_view PretrainedText::language_of(std::string_view token) const {
  if (family->tags == Family::Tags::none) return {};
  const std::string_view code = enclosed_in(token, family->tag_open, family->tag_close);
  return family->is_language == nullptr || family->is_language(code) ? code : std::string_view();
}

std::string PretrainedText::tag(const std::string& language, Side side) const {
  const std::string key = fmt::format("{}_lang", side_name(side));
  if (language_tags.empty() ||
      (family->tags == Family::Tags::target_in_source && side == Side::src)) {
    throw InputError(fmt::format("this model has no tags for {} languages, so leave {} out",
                                 side == Side::src ? "source" : "target", key));
  }
  for (const std::string& known : language_tags) {
    if (language_of(known) == language) return known;
  }
  const Tokens all = languages_in(*this);
  if (language.empty()) {
    throw InputError(fmt::format("this model needs {}, one of: {}", key, fmt::join(all, ", ")));
  }
  Tokens near = all;
  std::erase_if(near, [&](const auto& known) { return !resembles_language(language, known); });
  throw InputError(fmt::format("{}: the model has no language '{}'; {}: {}", key, excerpt(language),
                               near.empty() ? "it has" : "the nearest are",
                               fmt::join(near.empty() ? all : near, ", ")));
}

Frame PretrainedText::frame(const Sided<std::string>& languages) const {
  const bool needs_tags = family->tags == Family::Tags::on_each_side;
  Frame result{.after = {{std::string(kEndToken)}, {}}};
  for (const Side side : kSides) {
    if (family->starts_with_marker) result.before[side].emplace_back(kStartToken);
    if (!needs_tags && languages[side].empty()) continue;
    result.before[needs_tags ? side : Side::src].push_back(tag(languages[side], side));
  }
  return result;
}

std::shared_ptr<const SubwordModel> PretrainedText::tokenizer(std::string_view model,
                                                              const std::string& name,
                                                              const AllowedPieces& allowed) const {
  if (!family->is_byte_level) {
    return std::make_shared<FamilyTokenizer>(*this,
                                             std::make_unique<SentencePiece>(model, name, allowed));
  }
  if (allowed) throw InputError("byte-level BPE cannot be held to a subword vocabulary");
  return std::make_shared<FamilyTokenizer>(*this, std::make_unique<ByteBpe>(model, name));
}

}  // namespace onmt
