#pragma once

#include "onmt/text/text_codec.h"
#include "onmt/translate/search/search.h"

namespace onmt {

// Lines of source|||target. An empty path has none.
StringMap<std::string> read_phrase_table(const std::string& path);

// The hypothesis's tokens, with each unknown one replaced by the source token that it attends to
// most, or by that token's entry among the phrases. The hypothesis must have its attention.
Tokens with_unknown_replaced(const Hypothesis& hypothesis, const Encoded& source,
                             std::string_view source_text, const TextCodec& codec,
                             const StringMap<std::string>& phrases);

}  // namespace onmt
