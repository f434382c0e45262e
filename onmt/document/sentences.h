#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "onmt/base/text_range.h"

namespace onmt {

// The text's sentences, without the white space around them. A line break always ends one.
std::vector<TextRange> split_sentences(std::string_view text);

// Without the marks at its ends that a model would drop: a bullet, brackets or asterisks around all
// of it, and a quote or bracket whose partner is in another sentence.
TextRange without_frame(std::string_view text, TextRange sentence);

// Where a row's cells end: at each tab or bar, and at each gap between columns.
std::vector<std::size_t> cell_ends(std::string_view text);

// Cuts a run-on sentence at its best weaker breaks, until each part fits.
std::vector<TextRange> cut_to_fit(std::string_view text, TextRange sentence,
                                  const std::function<bool(std::string_view)>& fits);

}  // namespace onmt
