#include "onmt/metrics/bleu_tokenizer.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>

#include "onmt/metrics/words.h"

namespace onmt {
namespace {

struct CodeRange {
  char32_t first;
  char32_t last;
};

// What sacreBLEU's zh sets apart. The first range stands where it meant to have the ideographs from
// U+20000 on, and scores depend on that slip.
constexpr std::array<CodeRange, 13> kSplitByZh{{{0x2001, 0x2a6d},
                                                {0x2e80, 0x2fdf},
                                                {0x2ff0, 0x303f},
                                                {0x3100, 0x312f},
                                                {0x31a0, 0x31ef},
                                                {0x3200, 0x4db5},
                                                {0x4e00, 0x9fbb},
                                                {0xf900, 0xfa2d},
                                                {0xfa30, 0xfa6a},
                                                {0xfa70, 0xfad9},
                                                {0xfe10, 0xfe1f},
                                                {0xfe30, 0xfe4f},
                                                {0xff00, 0xffef}}};

constexpr std::array<CodeRange, 4> kIdeographs{
    {{0x3400, 0x4dbf}, {0x4e00, 0x9fff}, {0xf900, 0xfaff}, {0x20000, 0x3ffff}}};

constexpr std::array<CodeRange, 9> kOtherUnspacedScripts{{
    {0x0e00, 0x109f},  // Thai, Lao, Tibetan, Myanmar
    {0x1780, 0x17ff},  // Khmer
    {0x1950, 0x1aaf},  // The Tai scripts, Buginese
    {0x1b00, 0x1b7f},  // Balinese
    {0x3040, 0x30ff},  // Hiragana, Katakana
    {0x31f0, 0x31ff},  // Small Katakana
    {0xa000, 0xa4cf},  // Yi
    {0xa980, 0xa9df},  // Javanese
    {0xff66, 0xff9f},  // Half-width Katakana
}};

bool is_in(std::span<const CodeRange> ranges, char32_t c) {
  return std::ranges::any_of(ranges,
                             [&](auto range) { return c >= range.first && c <= range.last; });
}

// The first letter of Unicode's general category, as P for punctuation.
char major_category(char32_t c) {
  return *utf8proc_category_string(static_cast<utf8proc_int32_t>(c));
}

bool is_letter(char32_t c) { return major_category(c) == 'L'; }
bool is_not_number(char32_t c) { return major_category(c) != 'N'; }
bool is_punctuation(char32_t c) { return major_category(c) == 'P'; }
bool is_symbol(char32_t c) { return major_category(c) == 'S'; }

bool is_ascii_sign(char32_t c) {
  return std::u32string_view(U"!\"#$%&()*+/:;<=>?@[\\]^_`{|}~").find(c) !=
         std::u32string_view::npos;
}

std::u32string replace_all(std::u32string_view text, std::u32string_view from,
                           std::u32string_view to) {
  std::u32string result;
  for (std::size_t at = 0; (at = text.find(from)) != std::u32string_view::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
bool is_not_digit(char32_t c) { return !is_digit(c); }
bool is_stop(char32_t c) { return c == '.' || c == ','; }
bool is_dash(char32_t c) { return c == '-'; }

enum class Detach { first, second };

// Sets one character of each matching pair apart. As in a regular expression, pairs never overlap.
std::u32string detach_in_pairs(std::u32string_view text, bool (*first)(char32_t),
                               bool (*second)(char32_t), Detach which) {
  std::u32string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i + 1 == text.size() || !first(text[i]) || !second(text[i + 1])) {
      result += text[i];
      continue;
    }
    if (which == Detach::first) result += ' ';
    result += {text[i], ' ', text[i + 1]};
    if (which == Detach::second) result += ' ';
    ++i;
  }
  return result;
}

std::u32string detach_each(std::u32string_view text, bool (*stands_alone)(char32_t)) {
  std::u32string result;
  for (const char32_t c : text) {
    if (stands_alone(c)) {
      result += {' ', c, ' '};
    } else {
      result += c;
    }
  }
  return result;
}

// Stops and commas stay inside numbers, and dashes inside words.
std::u32string detach_ascii_punctuation(std::u32string text) {
  text = detach_each(text, is_ascii_sign);
  text = detach_in_pairs(text, is_not_digit, is_stop, Detach::second);
  text = detach_in_pairs(text, is_stop, is_not_digit, Detach::first);
  return detach_in_pairs(text, is_digit, is_dash, Detach::second);
}

std::u32string space_13a(std::u32string line) {
  line = replace_all(line, U"<skipped>", U"");
  line = replace_all(line, U"&quot;", U"\"");
  line = replace_all(line, U"&amp;", U"&");
  line = replace_all(line, U"&lt;", U"<");
  line = replace_all(line, U"&gt;", U">");
  return detach_ascii_punctuation(U' ' + line + U' ');
}

std::u32string space_international(std::u32string line) {
  line = detach_in_pairs(line, is_not_number, is_punctuation, Detach::second);
  line = detach_in_pairs(line, is_punctuation, is_not_number, Detach::first);
  return detach_each(line, is_symbol);
}

std::u32string space_chinese(std::u32string line) {
  line.erase(line.begin(), std::ranges::find_if_not(line, words::is_space));
  return detach_ascii_punctuation(
      detach_each(line, [](char32_t c) { return is_in(kSplitByZh, c); }));
}

}  // namespace

std::string name_of(BleuTokenizer tokenizer) {
  constexpr std::array kNames = {"13a", "intl", "zh", "char", "none"};
  return kNames[static_cast<std::size_t>(tokenizer)];
}

std::vector<std::u32string> tokenize_for_bleu(std::string_view text, BleuTokenizer tokenizer) {
  std::u32string line = words::decode(text);
  while (!line.empty() && words::is_space(line.back())) line.pop_back();
  switch (tokenizer) {
    case BleuTokenizer::v13a:
      return words::split(space_13a(line));
    case BleuTokenizer::international:
      return words::split(space_international(line));
    case BleuTokenizer::chinese:
      return words::split(space_chinese(line));
    case BleuTokenizer::characters:
      return words::split(detach_each(line, [](char32_t) { return true; }));
    case BleuTokenizer::none:
      break;
  }
  return words::split(line);
}

void BleuTokenizerChooser::add(std::string_view reference) {
  std::int64_t letters = 0;
  std::int64_t ideographs = 0;
  std::int64_t others = 0;
  for (const char32_t c : words::decode(reference)) {
    if (!is_letter(c)) continue;
    ++letters;
    if (is_in(kIdeographs, c)) ++ideographs;
    if (is_in(kOtherUnspacedScripts, c)) ++others;
  }
  ++lines_;
  // A name that is quoted in its own script does not make a line unspaced.
  if (4 * (ideographs + others) > letters) ++(others > 0 ? other_unspaced_lines_ : chinese_lines_);
}

BleuTokenizer BleuTokenizerChooser::choice() const {
  // Fewer are stray lines. More are one of the languages of a multilingual corpus.
  const auto is_present = [&](std::int64_t lines) { return 50 * lines > lines_; };
  if (is_present(other_unspaced_lines_)) return BleuTokenizer::characters;
  return is_present(chinese_lines_) ? BleuTokenizer::chinese : BleuTokenizer::v13a;
}

}  // namespace onmt
