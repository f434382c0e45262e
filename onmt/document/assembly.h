#pragma once

#include "onmt/document/placement.h"
#include "onmt/document/sentence.h"

namespace onmt {

// Joins the atoms of each sentence's translation of this rank, with the white space and the marks
// of the source.
Passage assemble(const PlainText& source, std::span<const Sentence> sentences,
                 std::span<std::vector<Atom>> finished, std::size_t rank);

}  // namespace onmt
