#include "onmt/text/byte_bpe.h"

#include <algorithm>

#include "onmt/base/error.h"
#include "onmt/base/utf8.h"
#include "onmt/text/merge.h"
#include "onmt/text/regex.h"

namespace onmt {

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

  // No merge crosses these: English contractions, and runs of one class of character, each with
  // the blank before it. The last of several spaces is left for what follows.
  static const Regex kRun(
      R"('(?:[stmd]|[rv]e|ll)| ?(?:\p{L}+|\p{N}+|[^\p{White_Space}\p{L}\p{N}]+))"
      R"(|\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+)");
  const std::string text = repair_utf8(join(words));
  Tokens pieces;
  for (const TextRange& run : kRun.find_all(text)) {
    std::string spelt;
    for (const char byte : run.of(text)) spelt += spelling_[static_cast<unsigned char>(byte)];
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
