#include "onmt/text/onmt_tokenizer.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "onmt/base/error.h"
#include "onmt/base/utf8.h"

namespace onmt {
namespace {

constexpr std::string_view kPlaceholderOpen = "｟";
constexpr std::string_view kPlaceholderClose = "｠";
constexpr std::string_view kEscapedSpace = "％0020";

// The Tokenizer reserves the first of each pair for its own annotations.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kSubstitutes = {
    {{"▁", "_"}, {"￭", "■"}, {"￨", "│"}, {"％", "%"}, {"＃", "#"}, {"：", ":"}}};

// Reads {'key': value, ...}, where a value is a string, a bare word or a flat list.
class DictReader {
 public:
  DictReader(std::string_view text, std::string_view key) : rest_(text), key_(key) {}

  std::vector<std::pair<std::string, std::string>> entries() {
    std::vector<std::pair<std::string, std::string>> entries;
    expect('{');
    while (!accept('}')) {
      std::string name = value();
      expect(':');
      entries.emplace_back(std::move(name), value());
      if (!accept(',') && !rest_.starts_with('}')) fail();
    }
    if (!is_blank(rest_)) fail();
    return entries;
  }

 private:
  [[noreturn]] void fail() const {
    throw InputError(fmt::format(
        "{} must be a plain dict, such as \"{{'mode': 'none', 'spacer_annotate': True}}\"", key_));
  }

  bool accept(char c) {
    while (!rest_.empty() && is_ascii_space(rest_.front())) rest_.remove_prefix(1);
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char c) {
    if (!accept(c)) fail();
  }

  std::string take_until(std::string_view stops) {
    const std::size_t end = rest_.find_first_of(stops);
    if (end == std::string_view::npos) fail();
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end);
    return text;
  }

  std::string take_through(char close) {
    std::string text = take_until({&close, 1});
    expect(close);
    return text;
  }

  std::string value() {
    for (const char quote : {'\'', '"'}) {
      if (!accept(quote)) continue;
      std::string text = take_through(quote);
      if (text.find('\\') != std::string::npos) fail();
      return text;
    }
    if (accept('[')) return "[" + take_through(']') + "]";
    std::string word = take_until(",:} \t\n");
    if (word.empty()) fail();
    return word;
  }

  std::string_view rest_;
  std::string_view key_;
};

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

// The leading placeholder, or the text before the next one.
std::string_view first_segment(std::string_view text) {
  if (!text.starts_with(kPlaceholderOpen)) return text.substr(0, text.find(kPlaceholderOpen));
  const std::size_t close = text.find(kPlaceholderClose);
  return close == std::string_view::npos ? text : text.substr(0, close + kPlaceholderClose.size());
}

}  // namespace

TokenizerSettings TokenizerSettings::parse(std::string_view kwargs, std::string_view key) {
  TokenizerSettings settings;
  for (const auto& entry : DictReader(kwargs, key).entries()) {
    const std::string& name = entry.first;
    const std::string& value = entry.second;
    const auto flag = [&] {
      if (value == "True" || value == "False") return value == "True";
      throw InputError(fmt::format("{}: '{}' must be True or False", key, name));
    };
    if (name == "mode") {
      if (value == "none") continue;
      throw InputError(fmt::format(
          "{}: the tokeniser mode '{}' is not supported, only 'none'; tokenise the text "
          "beforehand, or use the transform sentencepiece",
          key, value));
    }
    if (name == "lang") continue;  // It steers only changes of case, which mode none never makes.
    if (name == "joiner_annotate") {
      settings.joiner_annotate = flag();
    } else if (name == "spacer_annotate") {
      settings.spacer_annotate = flag();
    } else if (name == "no_substitution") {
      settings.no_substitution = flag();
    } else if (name == "joiner" && !value.empty()) {
      settings.joiner = value;
    } else if (value != "False" && value != "None" && value != "[]") {
      throw InputError(
          fmt::format("{}: '{}' is not supported; joiner_annotate, spacer_annotate, joiner and "
                      "no_substitution are",
                      key, name));
    }
  }
  if (settings.joiner_annotate && settings.spacer_annotate) {
    throw InputError(fmt::format("{}: set joiner_annotate or spacer_annotate, not both", key));
  }
  return settings;
}

OnmtTokenizer::OnmtTokenizer(TokenizerSettings settings, std::unique_ptr<const SentencePiece> model)
    : settings_(std::move(settings)), sentencepiece_(std::move(model)) {
  // With no annotation asked for, the Tokenizer gives SentencePiece's own output.
  if (!settings_.joiner_annotate && !settings_.spacer_annotate) {
    settings_.spacer_annotate = true;
    settings_.no_substitution = true;
  }
}

OnmtTokenizer::OnmtTokenizer(TokenizerSettings settings, std::unique_ptr<const Bpe> model)
    : settings_(std::move(settings)), bpe_(std::move(model)) {}

Tokens OnmtTokenizer::encode(const Tokens& words, const Sampling& sampling) const {
  const std::string line = join(words);
  Tokens tokens;
  reserve_pieces(tokens, line.size());
  bool after_space = sentencepiece_ != nullptr;
  for (std::string_view rest = line; !rest.empty();) {
    std::string segment(first_segment(rest));
    rest.remove_prefix(segment.size());
    const bool spaced = after_space || segment.starts_with(' ');
    after_space = segment.ends_with(' ');

    bool is_first = true;
    const auto add = [&](Piece piece) {
      piece.starts_segment = std::exchange(is_first, false);
      if (piece.starts_segment && !spaced) piece.before = Gap::none;
      if (piece.starts_segment && spaced && bpe_) piece.before = Gap::space;
      annotate(std::move(piece), tokens);
    };
    if (segment.starts_with(kPlaceholderOpen)) {
      if (!settings_.no_substitution) replace_all(segment, " ", kEscapedSpace);
      add({std::move(segment), Gap::space});
    } else {
      cut(std::move(segment), sampling, add);
    }
  }
  return tokens;
}

void OnmtTokenizer::cut(std::string text, const Sampling& sampling,
                        const std::function<void(Piece)>& add) const {
  if (!settings_.no_substitution) {
    for (const auto& [reserved, substitute] : kSubstitutes) replace_all(text, reserved, substitute);
  }
  if (bpe_) {
    for (std::string& piece : bpe_->split(text, sampling)) add({std::move(piece)});
    return;
  }
  Gap gap = Gap::none;
  for (const std::string& marked : sentencepiece_->encode({text}, sampling)) {
    std::string_view piece = marked;
    if (remove_prefix(piece, kSpacer)) gap = piece.empty() ? Gap::lone_spacer : Gap::space;
    if (!piece.empty()) add({std::string(piece), std::exchange(gap, Gap::none)});
  }
}

void OnmtTokenizer::annotate(Piece piece, Tokens& tokens) const {
  if (settings_.spacer_annotate) {
    if (piece.before == Gap::lone_spacer) tokens.emplace_back(kSpacer);
    if (piece.before == Gap::space) piece.text.insert(0, kSpacer);
  } else if (settings_.joiner_annotate && piece.before == Gap::none && !tokens.empty()) {
    if (bpe_ || piece.starts_segment) {
      tokens.back() += settings_.joiner;
    } else {
      piece.text.insert(0, settings_.joiner);
    }
  }
  tokens.push_back(std::move(piece.text));
}

std::string OnmtTokenizer::decode(const Tokens& pieces) const {
  std::string text;
  bool joins_next = false;
  for (std::string_view piece : pieces) {
    bool spaced = false;
    if (settings_.spacer_annotate) {
      spaced = remove_prefix(piece, kSpacer);
    } else if (settings_.joiner_annotate) {
      spaced = !remove_prefix(piece, settings_.joiner) && !joins_next;
      joins_next = remove_suffix(piece, settings_.joiner);
    }
    // Under BPE, spaces are pieces like any other character.
    if (spaced && sentencepiece_ && !text.empty()) text += ' ';
    const std::optional<char> byte = sentencepiece_ ? sentencepiece_->byte_of(piece) : std::nullopt;
    text += byte ? std::string_view(&*byte, 1) : piece;
  }
  if (!settings_.no_substitution) replace_all(text, kEscapedSpace, " ");
  return repair_utf8(text);
}

Tokens OnmtTokenizer::inventory() const {
  if (bpe_) return {};
  Tokens pieces = sentencepiece_->inventory();
  if (settings_.spacer_annotate) return pieces;
  Tokens annotated;
  for (std::string_view piece : pieces) {
    if (!remove_prefix(piece, kSpacer)) annotated.push_back(settings_.joiner + std::string(piece));
    if (!piece.empty()) annotated.emplace_back(piece);
  }
  return annotated;
}

}  // namespace onmt
