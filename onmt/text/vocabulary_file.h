#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "onmt/text/words.h"

namespace onmt {

struct CountedToken {
  std::string token;
  std::int64_t count = 0;

  bool operator==(const CountedToken&) const = default;
};

// Writes OpenNMT-py's "token<TAB>count" lines. A token that would not survive that, such as one
// with a tab in it, is percent-encoded, and a third column says "escaped".
void write_vocabulary_file(const std::string& path, const std::vector<CountedToken>& entries);

// The tokens in file order. Also reads a space before the count, bare tokens, and SentencePiece's
// .vocab; the last two have no counts, so `min_count` does not apply. No line is ever skipped,
// since later ids would shift.
Tokens read_vocabulary_file(const std::string& path, std::int64_t min_count = 0);

// Any tokens as one string, and back.
std::string pack_tokens(const Tokens& tokens);
Tokens unpack_tokens(std::string_view packed);

}  // namespace onmt
