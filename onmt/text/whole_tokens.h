#pragma once

#include "onmt/text/subword_spec.h"

namespace onmt {

// Has a subword model keep these tokens in one piece, where it would otherwise cut them.
void keep_whole(const Tokens& tokens, SubwordSpec& spec);

}  // namespace onmt
