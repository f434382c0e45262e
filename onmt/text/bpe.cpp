#include "onmt/text/bpe.h"

#include "onmt/base/error.h"
#include "onmt/text/merge.h"
#include "onmt/text/tokenizer/unit.h"

namespace onmt {
namespace {

// Letters with their combining marks. An escape such as ％0020 is one letter too.
std::vector<std::string_view> tokenizer_symbols(std::string_view text) {
  constexpr int kEscapeDigits = 4;
  std::vector<std::string_view> symbols;
  symbols.reserve(text.size());
  for (int digits_to_come = 0; !text.empty();) {
    const auto begin = text.begin();
    const UChar32 code = take_character(text);
    const bool is_mark = code >= 0x300 && (U_GET_GC_MASK(code) & U_GC_M_MASK) != 0;
    if (digits_to_come > 0 || (is_mark && !symbols.empty())) {
      symbols.back() = {symbols.back().begin(), text.begin()};
      digits_to_come = std::max(digits_to_come - 1, 0);
    } else if (symbols.emplace_back(begin, text.begin()) == kEscape) {
      digits_to_come = kEscapeDigits;
    }
  }
  return symbols;
}

}  // namespace

Bpe::Bpe(std::string_view merges, const std::string& name, const AllowedPieces& allowed,
         std::string marker, const Tokens& whole_words, bool as_tokenizer)
    : marker_(std::move(marker)),
      whole_words_(whole_words.begin(), whole_words.end()),
      as_tokenizer_(as_tokenizer) {
  if (allowed) allowed_.emplace(allowed->begin(), allowed->end());

  Tokens lines = split_fields(merges, '\n');
  while (!lines.empty() && is_blank(lines.back())) lines.pop_back();
  if (lines.empty()) throw InputError({name}, "the file of BPE merges is empty");
  for (int i = 0; i < std::ssize(lines); ++i) {
    Tokens fields = split_fields(lines[i], ' ');
    std::erase(fields, "");
    if (i == 0 && fields.size() == 2 && fields[0] == "#version:") {
      if (fields[1] != "0.1" && fields[1] != "0.2") {
        throw InputError({name, 1}, "only versions 0.1 and 0.2 of the merge format are known");
      }
      end_is_a_symbol_ = fields[1] == "0.1";
      continue;
    }
    if (fields.size() != 2) {
      throw InputError({name, i + 1},
                       "a BPE merge is two symbols with a space between; if this is a "
                       "SentencePiece model, use the transform sentencepiece");
    }
    ranks_.emplace(join(fields, as_tokenizer ? "" : " "), i);
    left_bytes_.emplace(fields[0] + fields[1], fields[0].size());
  }
}

Tokens Bpe::encode(const Tokens& words, const Sampling& sampling) const {
  Tokens pieces;
  for (const std::string& word : words) {
    const std::size_t first = pieces.size();
    append_word(word, sampling, {}, pieces);
    for (std::size_t i = first; i + 1 < pieces.size(); ++i) pieces[i] += marker_;
  }
  return pieces;
}

std::string Bpe::decode(const Tokens& pieces) const {
  std::string text;
  for (const std::string& piece : pieces) {
    if (piece.ends_with(marker_)) {
      text.append(piece, 0, piece.size() - marker_.size());
    } else {
      text += piece;
      if (&piece != &pieces.back()) text += ' ';
    }
  }
  return text;
}

Tokens Bpe::split(std::string_view word, const Sampling& sampling, const Edges& edges) const {
  Tokens pieces;
  append_word(word, sampling, edges, pieces);
  return pieces;
}

void Bpe::append_word(std::string_view word, const Sampling& sampling, const Edges& edges,
                      Tokens& pieces) const {
  if (word.empty()) return;
  if (whole_words_.contains(word)) {
    pieces.emplace_back(word);
    return;
  }
  reserve_pieces(pieces, word.size());
  for (const std::string_view part : split_into_parts(word, kSegmentedAtOnce)) {
    append_part(part, part.end() == word.end(), sampling, edges, pieces);
  }
}

void Bpe::append_part(std::string_view part, bool ends_word, const Sampling& sampling,
                      const Edges& edges, Tokens& pieces) const {
  const std::string_view ending = ends_word ? kEndOfWord : "";
  const std::string storage = std::string(part).append(ending);
  const std::string_view text = storage;
  std::vector<std::string_view> symbols =
      (as_tokenizer_ ? tokenizer_symbols : split_characters)(text.substr(0, part.size()));
  if (ends_word && end_is_a_symbol_) {
    symbols.push_back(text.substr(part.size()));
  } else {
    symbols.back() = text.substr(part.size() - symbols.back().size());
  }

  std::string key;
  const auto rank = [&](std::string_view left, std::string_view right) -> std::optional<double> {
    const auto found = as_tokenizer_ ? ranks_.find(std::string_view(left.begin(), right.end()))
                                     : ranks_.find(key.assign(left).append(" ").append(right));
    if (found == ranks_.end()) return std::nullopt;
    return found->second;
  };
  symbols = merge_symbols(std::move(symbols), rank, sampling.alpha, sampling.random);

  symbols.back().remove_suffix(ending.size());
  if (symbols.back().empty()) symbols.pop_back();
  for (const std::string_view& symbol : symbols) {
    if (allowed_) {
      append_allowed(symbol, ends_word && &symbol == &symbols.back(),
                     {&symbol == symbols.data() ? edges.before : "", edges.after}, pieces);
    } else {
      pieces.emplace_back(symbol);
    }
  }
}

void Bpe::append_allowed(std::string_view symbol, bool ends_word, Edges edges,
                         Tokens& pieces) const {
  // Where the pieces end, the nearest last; a stack, since merges can nest very deeply.
  std::vector<std::size_t> ends = {symbol.size()};
  for (std::size_t begin = 0; !ends.empty();) {
    const std::string piece(symbol.substr(begin, ends.back() - begin));
    const bool is_last = ends_word && ends.size() == 1;
    const auto joint = left_bytes_.find(is_last ? piece + std::string(kEndOfWord) : piece);
    if (joint != left_bytes_.end() && joint->second < piece.size() &&
        !allowed_->contains(
            std::string(edges.before).append(piece).append(is_last ? edges.after : marker_))) {
      ends.push_back(begin + joint->second);
    } else {
      pieces.push_back(piece);
      edges.before = {};
      begin = ends.back();
      ends.pop_back();
    }
  }
}

}  // namespace onmt
