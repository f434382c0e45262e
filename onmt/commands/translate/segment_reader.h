#pragma once

#include "onmt/base/line_reader.h"
#include "onmt/commands/translate/config.h"
#include "onmt/document/sentence_model.h"
#include "onmt/text/text_codec.h"

namespace onmt {

// One input line, and all that is found out about it.
struct Segment {
  std::int64_t line = 0;
  Sided<std::string> text;  // In UTF-8. The target is a reference, or a translation's start.
  Notices notices;

  Ranked translations;  // Empty with score_only.
  Sided<Encoded> pair;  // If the reference is scored. A blank line has no source.
  std::optional<double> reference_score;
  Tokens alignments;  // One for each translation.
};

// Reads the input, a bounded window at a time. Every line gives one segment.
class SegmentReader {
 public:
  explicit SegmentReader(const TranslateConfig& config);

  // Empty at the end. It returns early when a pipe has no more for now.
  std::vector<Segment> next_window();

  void skip(std::int64_t lines);

  // Unknown for a pipe. Refuses references of another count, and text in another encoding, before
  // any work is spent on them.
  std::optional<std::int64_t> count_lines() const;

  const std::string& name() const { return source_.name(); }

 private:
  std::optional<Line> next_line(Side side);
  std::string text_of(const Line& line, const LineReader& reader, Notices& notices) const;

  const TranslateConfig& config_;
  LineReader source_;
  std::optional<LineReader> reference_;
  Sided<std::int64_t> last_text_line_{};
};

}  // namespace onmt
