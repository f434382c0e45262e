#pragma once

#include <span>

#include "onmt/document/protection.h"

namespace onmt {

// The names, units and signs that the model cannot read, or would read as something else. An
// ordinary word is left to it, in its plain spelling. So is whatever lies in a span that is
// `taken`.
std::vector<ProtectedSpan> unreadable_spans(std::string_view text, const Spelling& spelling,
                                            std::span<const ProtectedSpan> taken);

}  // namespace onmt
