#pragma once

#include "onmt/commands/translate/segment_reader.h"
#include "onmt/translate/engine_sentences.h"

namespace onmt {

// Gives each segment its links for report_align, as in "0-0 1-2". `name` is the input's.
void add_alignments(std::span<Segment> window, const OutputOptions& options,
                    EngineSentences& sentences, const std::string& name);

}  // namespace onmt
