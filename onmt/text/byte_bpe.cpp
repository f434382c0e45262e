#include "onmt/text/byte_bpe.h"

#include <utf8proc.h>

#include <algorithm>

#include "onmt/base/error.h"
#include "onmt/base/utf8.h"
#include "onmt/text/merge.h"

namespace onmt {
namespace {

enum class CharacterClass { letter, number, space, other };

CharacterClass class_of_character(std::string_view character) {
  const auto code = static_cast<utf8proc_int32_t>(first_character(character));
  const utf8proc_category_t category = utf8proc_category(code);
  const auto is_among = [&](utf8proc_category_t first, utf8proc_category_t last) {
    return category >= first && category <= last;
  };
  if (is_among(UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO)) return CharacterClass::letter;
  if (is_among(UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO)) return CharacterClass::number;
  constexpr utf8proc_int32_t kNextLine = 0x85;
  const bool is_space = is_among(UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP) || code == kNextLine ||
                        is_ascii_space(character.front());
  return is_space ? CharacterClass::space : CharacterClass::other;
}

std::size_t contraction_length(std::string_view text) {
  for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
    if (text.starts_with(ending)) return ending.size();
  }
  return 0;
}

// The stretches that no merge crosses: English contractions, and runs of one class of character,
// each with the blank before it.
std::vector<std::string_view> split_into_runs(std::string_view text) {
  const std::vector<std::string_view> characters = split_characters(text);
  std::vector<CharacterClass> classes(characters.size());
  std::ranges::transform(characters, classes.begin(), class_of_character);

  std::vector<std::string_view> runs;
  const std::size_t count = characters.size();
  for (std::size_t begin = 0, end = 0; begin < count; begin = end) {
    end += contraction_length(text.substr(characters[begin].data() - text.data()));
    if (end == begin) {
      if (characters[end] == " " && end + 1 < count) ++end;
      const CharacterClass kind = classes[end];
      while (end < count && classes[end] == kind) ++end;
      // The last of several spaces is left for what follows.
      if (kind == CharacterClass::space && end < count && end - begin > 1) --end;
    }
    runs.emplace_back(characters[begin].begin(), characters[end - 1].end());
  }
  return runs;
}

}  // namespace

ByteBpe::ByteBpe(std::string_view merges, const std::string& name) {
  // A byte that is visible in Latin-1 stands for itself, and the others follow after 255.
  char32_t stand_in = 256;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool visible = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
    append_utf8(spelling_[byte], visible ? byte : stand_in++);
    byte_of_[spelling_[byte]] = static_cast<char>(byte);
  }

  int number = 0;
  for (std::string& line : split_fields(merges, '\n')) {
    ++number;
    if (line.empty() || (number == 1 && line.starts_with("#version"))) continue;
    if (std::ranges::count(line, ' ') != 1) {
      throw InputError({name, number}, "a merge is two symbols with a space between them");
    }
    ranks_.emplace(std::move(line), number);
  }
}

Tokens ByteBpe::encode(const Tokens& words, const Sampling& sampling) const {
  std::string pair;
  const auto rank = [&](std::string_view left, std::string_view right) -> std::optional<double> {
    const auto found = ranks_.find(pair.assign(left).append(" ").append(right));
    if (found == ranks_.end()) return std::nullopt;
    return found->second;
  };

  const std::string text = join(words);
  Tokens pieces;
  for (const std::string_view run : split_into_runs(text)) {
    std::string spelt;
    for (const char byte : run) spelt += spelling_[static_cast<unsigned char>(byte)];
    const auto cut = merge_symbols(split_characters(spelt), rank, sampling.alpha, sampling.random);
    pieces.insert(pieces.end(), cut.begin(), cut.end());
  }
  return pieces;
}

std::string ByteBpe::decode(const Tokens& pieces) const {
  const std::string spelt = join(pieces, "");
  std::string bytes;
  for (const std::string_view character : split_characters(spelt)) {
    const auto found = byte_of_.find(character);
    bytes += found == byte_of_.end() ? character : std::string_view(&found->second, 1);
  }
  return repair_utf8(bytes);
}

}  // namespace onmt
