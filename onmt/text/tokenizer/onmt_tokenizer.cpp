#include "onmt/text/tokenizer/onmt_tokenizer.h"

#include <charconv>
#include <utility>

#include "onmt/base/utf8.h"
#include "onmt/text/tokenizer/casing.h"
#include "onmt/text/tokenizer/split.h"

namespace onmt {
namespace {

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

void append_unescaped(std::string_view piece, std::string& text) {
  constexpr std::size_t kDigits = 4;
  for (std::size_t at = 0; (at = piece.find(kEscape)) != std::string_view::npos;) {
    text += piece.substr(0, at);
    piece.remove_prefix(at + kEscape.size());
    const std::string_view digits = piece.substr(0, kDigits);
    std::uint32_t code = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), code, 16).ptr;
    if (end - digits.data() == kDigits && code != 0 && !U_IS_SURROGATE(code)) {
      append_utf8(text, code);
      piece.remove_prefix(kDigits);
    } else {
      text += kEscape;
    }
  }
  text += piece;
}

}  // namespace

OnmtTokenizer::OnmtTokenizer(TokenizerSettings settings, std::unique_ptr<const SentencePiece> model)
    : settings_(std::move(settings)), sentencepiece_(std::move(model)) {
  // With nothing else asked for, the Tokenizer gives SentencePiece's own output.
  if (settings_.mode == TokenizerSettings::Mode::none && !settings_.joiner_annotate &&
      !settings_.spacer_annotate) {
    settings_.spacer_annotate = true;
    settings_.no_substitution = true;
  }
}

OnmtTokenizer::OnmtTokenizer(TokenizerSettings settings, std::unique_ptr<const Bpe> model)
    : settings_(std::move(settings)), bpe_(std::move(model)) {}

Units OnmtTokenizer::units_in(std::string_view line) const {
  Units units = split_units(line, settings_);
  for (Unit& unit : units) {
    if (!settings_.case_markup || is_placeholder(unit.text)) continue;
    unit.casing = casing_of(unit.text);
    if (unit.casing != Casing::lower || !settings_.lang.empty())
      unit.text = lower_case(unit.text, settings_.lang);
  }
  return units;
}

Tokens OnmtTokenizer::words_in(std::string_view line) const {
  Tokens words;
  for (Unit& unit : units_in(line)) {
    if (!is_placeholder(unit.text)) words.push_back(std::move(unit.text));
  }
  return words;
}

Tokens OnmtTokenizer::encode(const Tokens& words, const Sampling& sampling) const {
  Units units = units_in(join(words));
  if (!bpe_ && !sentencepiece_) return annotate(std::move(units));
  Units pieces;
  pieces.reserve(2 * units.size());
  for (Unit& unit : units) append_subwords(std::move(unit), sampling, pieces);
  return annotate(std::move(pieces));
}

void OnmtTokenizer::append_subwords(Unit word, const Sampling& sampling, Units& pieces) const {
  const std::size_t first = pieces.size();
  if (!is_placeholder(word.text)) {
    bpe_ ? append_merged(word, sampling, pieces) : append_sentence_pieces(word, sampling, pieces);
  }
  if (pieces.size() == first) return pieces.push_back(std::move(word));

  // The outer pieces take over how the word met its neighbours.
  pieces[first].joins_left = word.joins_left;
  pieces[first].stands_alone |= word.joins_left && word.stands_alone;
  pieces.back().joins_right = word.joins_right;
  pieces.back().stands_alone |= word.joins_right && word.stands_alone;
  for (std::size_t i = first; i < pieces.size(); ++i) {
    pieces[i].continues_word = i > first;
    pieces[i].casing = word.casing == Casing::mixed                      ? casing_of(pieces[i].text)
                       : word.casing == Casing::capitalised && i > first ? Casing::lower
                                                                         : word.casing;
  }
}

void OnmtTokenizer::append_merged(const Unit& word, const Sampling& sampling, Units& pieces) const {
  Bpe::Edges edges;
  if (settings_.joiner_annotate && !settings_.joiner_new && !word.stands_alone) {
    if (word.joins_left) edges.before = settings_.joiner;
    if (word.joins_right) edges.after = settings_.joiner;
  } else if (settings_.spacer_annotate && !settings_.spacer_new && !word.joins_left &&
             settings_.mode != TokenizerSettings::Mode::none) {
    edges.before = kSpacer;
  }
  for (std::string& text : bpe_->split(word.text, sampling, edges)) {
    pieces.push_back({.text = std::move(text), .joins_right = true});
  }
}

void OnmtTokenizer::append_sentence_pieces(const Unit& word, const Sampling& sampling,
                                           Units& pieces) const {
  bool after_lone_spacer = false;
  for (const std::string& marked : sentencepiece_->encode({word.text}, sampling)) {
    std::string_view text = marked;
    const bool has_own_spacer = remove_prefix(text, kSpacer);
    if (text.empty()) {
      after_lone_spacer = true;
      continue;
    }
    const bool takes_lone_spacer = !has_own_spacer && std::exchange(after_lone_spacer, false);
    const bool has_spacer = has_own_spacer || takes_lone_spacer;
    pieces.push_back({.text = std::string(text),
                      .joins_left = !has_spacer,
                      .stands_alone = takes_lone_spacer,
                      .has_spacer = has_spacer});
  }
}

Tokens OnmtTokenizer::annotate(Units units) const {
  const std::vector<CaseMarks> marks = settings_.case_markup
                                           ? mark_case(units, settings_.soft_case_regions)
                                           : std::vector<CaseMarks>();
  Tokens tokens;
  tokens.reserve(units.size());
  const auto add = [&](std::string_view token) {
    if (!token.empty()) tokens.emplace_back(token);
  };
  for (std::size_t i = 0; i < units.size(); ++i) {
    Unit& unit = units[i];
    std::string_view before;
    std::string_view after;
    bool is_apart = false;
    if (settings_.joiner_annotate) {
      if (unit.joins_left && i > 0) before = settings_.joiner;
      if (unit.joins_right && i + 1 < units.size()) after = settings_.joiner;
      is_apart = settings_.joiner_new || (unit.stands_alone && !unit.has_spacer);
    } else if (settings_.spacer_annotate) {
      const bool is_spaced =
          i == 0 ? unit.has_spacer : !unit.joins_left && !units[i - 1].joins_right;
      if (is_spaced) before = kSpacer;
      is_apart = settings_.spacer_new || unit.stands_alone;
    }

    if (!marks.empty()) add(marks[i].before);
    if (is_apart) {
      add(before);
      tokens.push_back(std::move(unit.text));
      add(after);
    } else {
      if (!before.empty()) unit.text.insert(0, before);
      tokens.push_back(std::move(unit.text.append(after)));
    }
    if (!marks.empty()) add(marks[i].after);
  }
  return tokens;
}

std::string OnmtTokenizer::decode(const Tokens& pieces) const {
  const bool is_whole_line = settings_.mode == TokenizerSettings::Mode::none;
  const bool has_own_spaces = settings_.with_separators || (is_whole_line && bpe_);
  std::string text;
  bool joins_next = true;
  bool in_capitals = false;
  bool capitalises_next = false;
  for (std::string_view piece : pieces) {
    if (!is_whole_line && (modifies_next(piece) || piece == kUpperEndMark)) {
      capitalises_next = piece == kCapitalMark;
      if (!capitalises_next) in_capitals = piece == kUpperStartMark;
      continue;
    }
    bool is_spaced = !joins_next;
    if (settings_.spacer_annotate) {
      is_spaced &= remove_prefix(piece, kSpacer);
      joins_next = false;
    } else {
      is_spaced &= !piece.starts_with(settings_.joiner);
      joins_next = remove_suffix(piece, settings_.joiner);
      remove_prefix(piece, settings_.joiner);
    }
    if (is_spaced && !has_own_spaces) text += ' ';
    if (piece.empty()) continue;  // A lone joiner or spacer lets a capital wait for its word.
    append_decoded(piece,
                   std::exchange(capitalises_next, false) ? Casing::capitalised
                   : in_capitals                          ? Casing::upper
                                                          : Casing::none,
                   text);
  }
  return sentencepiece_ ? repair_utf8(text) : text;
}

void OnmtTokenizer::append_decoded(std::string_view piece, Casing casing, std::string& text) const {
  if (const auto byte = sentencepiece_ ? sentencepiece_->byte_of(piece) : std::nullopt) {
    text += *byte;
  } else if (is_placeholder(piece)) {
    // pyonmttok leaves a placeholder's spaces escaped. In mode none, we have always restored them.
    std::string placeholder(piece);
    if (settings_.mode == TokenizerSettings::Mode::none && !settings_.no_substitution)
      replace_all(placeholder, "％0020", " ");
    text += placeholder;
  } else if (casing != Casing::none) {
    append_decoded(restore_case(piece, casing, settings_.lang), Casing::none, text);
  } else if (settings_.no_substitution) {
    text += piece;  // Nothing was escaped, so ％2020 is the user's own text.
  } else {
    append_unescaped(piece, text);
  }
}

bool OnmtTokenizer::modifies_next(std::string_view piece) const {
  return piece == kCapitalMark || piece == kUpperStartMark;
}

Tokens OnmtTokenizer::inventory() const {
  // Where words are split first, a piece may come with a joiner on either side, or with none.
  if (!sentencepiece_ || settings_.mode != TokenizerSettings::Mode::none) return {};
  Tokens pieces = sentencepiece_->inventory();
  if (settings_.spacer_annotate && !settings_.spacer_new) return pieces;
  const bool is_apart = settings_.joiner_new || settings_.spacer_new;
  Tokens annotated;
  for (std::string_view piece : pieces) {
    if (!remove_prefix(piece, kSpacer) && !is_apart)
      annotated.push_back(settings_.joiner + std::string(piece));
    if (!piece.empty()) annotated.emplace_back(piece);
  }
  return annotated;
}

}  // namespace onmt
