#include "onmt/metrics/bleu_tokenizer.h"

#include <fmt/ranges.h>

#include <array>

#include "onmt/base/utf8.h"
#include "onmt/metrics/words.h"
#include "onmt/text/regex.h"
#include "onmt/text/unicode.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

// Stops and commas stay inside numbers, and dashes inside words.
void detach_ascii_punctuation(std::string& line) {
  static const Regex kSign(R"([!"#$%&()*+/:;<=>?@[\\\]^_`{|}~])");
  static const Regex kStopAfterOther(R"(([^0-9])([.,]))");
  static const Regex kStopBeforeOther(R"(([.,])([^0-9]))");
  static const Regex kDashAfterDigit(R"(([0-9])-)");
  kSign.replace_all(line, " $0 ");
  kStopAfterOther.replace_all(line, "$1 $2 ");
  kStopBeforeOther.replace_all(line, " $1 $2");
  kDashAfterDigit.replace_all(line, "$1 - ");
}

void space_13a(std::string& line) {
  for (const auto& [from, to] :
       {std::pair{"<skipped>", ""}, {"&quot;", "\""}, {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}})
    replace_all(line, from, to);
  detach_ascii_punctuation(line.insert(0, " ").append(" "));
}

void space_international(std::string& line) {
  static const Regex kMarkAfterOther(R"((\P{N})(\p{P}))");
  static const Regex kMarkBeforeOther(R"((\p{P})(\P{N}))");
  static const Regex kSymbol(R"(\p{S})");
  kMarkAfterOther.replace_all(line, "$1 $2 ");
  kMarkBeforeOther.replace_all(line, " $1 $2");
  kSymbol.replace_all(line, " $0 ");
}

// The first range stands where sacreBLEU meant to have the ideographs from U+20000 on, and scores
// depend on that slip.
void space_chinese(std::string& line) {
  static const Regex kLeadingSpace(R"(^[\p{White_Space}\x1c-\x1f]+)");
  static const Regex kAlone(
      R"([\x{2001}-\x{2a6d}\x{2e80}-\x{2fdf}\x{2ff0}-\x{303f}\x{3100}-\x{312f}\x{31a0}-\x{31ef})"
      R"(\x{3200}-\x{4db5}\x{4e00}-\x{9fbb}\x{f900}-\x{fa2d}\x{fa30}-\x{fa6a}\x{fa70}-\x{fad9})"
      R"(\x{fe10}-\x{fe1f}\x{fe30}-\x{fe4f}\x{ff00}-\x{ffef}])");
  kLeadingSpace.replace_all(line, "");
  kAlone.replace_all(line, " $0 ");
  detach_ascii_punctuation(line);
}

}  // namespace

std::string name_of(BleuTokenizer tokenizer) {
  constexpr std::array kNames = {"13a", "intl", "zh", "char", "none"};
  return kNames[static_cast<std::size_t>(tokenizer)];
}

std::vector<std::u32string> tokenize_for_bleu(std::string_view text, BleuTokenizer tokenizer) {
  std::string line = repair_utf8(text);
  while (!line.empty() && words::is_space(last_character(line)))
    line.resize(cut_utf8(line, line.size() - 1).size());
  if (tokenizer == BleuTokenizer::v13a) space_13a(line);
  if (tokenizer == BleuTokenizer::international) space_international(line);
  if (tokenizer == BleuTokenizer::chinese) space_chinese(line);
  if (tokenizer == BleuTokenizer::characters)
    line = fmt::format("{}", fmt::join(split_characters(line), " "));
  return words::split(words::decode(line));
}

void BleuTokenizerChooser::add(std::string_view reference) {
  static const Regex kLetter(R"(\p{L})");
  static const Regex kIdeograph(
      R"((?=\p{L})[\x{3400}-\x{4dbf}\x{4e00}-\x{9fff}\x{f900}-\x{faff}\x{20000}-\x{3ffff}])");
  // From Thai to Myanmar, Khmer, the Tai scripts, Balinese, kana, Yi and Javanese.
  static const Regex kOtherUnspaced(
      R"((?=\p{L})[\x{e00}-\x{109f}\x{1780}-\x{17ff}\x{1950}-\x{1aaf}\x{1b00}-\x{1b7f}\x{3040}-\x{30ff})"
      R"(\x{31f0}-\x{31ff}\x{ff66}-\x{ff9f}\x{a000}-\x{a4cf}\x{a980}-\x{a9df}])");
  const std::size_t ideographs = kIdeograph.find_all(reference).size();
  const std::size_t others = kOtherUnspaced.find_all(reference).size();
  const std::size_t letters = ideographs + others > 0 ? kLetter.find_all(reference).size() : 0;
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
