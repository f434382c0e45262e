#pragma once

#include "onmt/text/subword_model.h"

namespace onmt {

// For each piece into which the model has cut `words`, the number of the word that it is part of.
// Pieces that follow the last word get numbers past it.
std::vector<int> words_of_pieces(const SubwordModel& model, const Tokens& pieces,
                                 const Tokens& words);

}  // namespace onmt
