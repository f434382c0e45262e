#pragma once

#include "onmt/document/document.h"

namespace onmt {

// What a subtitle file shows for a while.
struct Cue {
  double start = 0;  // In seconds.
  double end = 0;
  std::vector<TextRange> lines;  // Of its text, without blank ones.
  bool touches_next = false;     // The blank line after it is missing.
};

enum class SubtitleFormat { srt, vtt };

std::vector<Cue> parse_cues(const Document& document, SubtitleFormat format);

}  // namespace onmt
