#pragma once

#include <map>
#include <string>

#include "onmt/text/text_codec.h"

namespace onmt {

// Counts the characters of the input that a pretrained model's vocabulary lacks. The model sees
// only <unk> there, so they are missing from the translation.
class LostCharacters {
 public:
  void count(const Encoded& source, TokenId unknown, std::int64_t line);

  // One warning, with the commonest; none if nothing was lost.
  void report(const std::string& file) const;

 private:
  std::map<std::string, std::int64_t, std::less<>> counts_;
  std::int64_t lines_ = 0;
  std::int64_t first_line_ = 0;
};

}  // namespace onmt
