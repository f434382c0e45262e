#pragma once

#include <string>
#include <vector>

namespace onmt {

// Returns the bytes of a unigram model with `size` pieces, or fewer if the text has no more.
std::string learn_sentencepiece(const std::vector<std::string>& sentences, int size);

// Returns a subword-nmt file of up to `merges` merges, each of a pair that occurs at least twice.
std::string learn_bpe(const std::vector<std::string>& sentences, int merges);

}  // namespace onmt
