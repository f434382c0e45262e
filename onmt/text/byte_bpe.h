#pragma once

#include <array>
#include <string>
#include <string_view>

#include "onmt/text/subword_model.h"

namespace onmt {

// Byte-level BPE (Radford et al., 2019), as BART uses it. Merges work on bytes, each spelt as one
// printable character, so no text is unknown and every space counts.
class ByteBpe final : public SubwordModel {
 public:
  // One merge a line. `name` stands for them in messages.
  ByteBpe(std::string_view merges, const std::string& name);

  Tokens encode(const Tokens& words, const Sampling& sampling) const override;
  std::string decode(const Tokens& pieces) const override;

 private:
  std::array<std::string, 256> spelling_;
  StringMap<char> byte_of_;
  StringMap<int> ranks_;  // By "left right".
};

}  // namespace onmt
