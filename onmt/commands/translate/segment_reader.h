#pragma once

#include "onmt/base/line_reader.h"
#include "onmt/commands/translate/config.h"
#include "onmt/commands/translate/input_hints.h"
#include "onmt/translate/direction.h"
#include "onmt/translate/lost_characters.h"
#include "onmt/translate/weights.h"

namespace onmt {

// One input line, and all that is found out about it.
struct Segment {
  std::int64_t line = 0;
  Encoded source;  // Empty for a blank line.
  Encoded reference;
  std::optional<TokenIds> prefix;
  Sided<std::string> text;

  std::vector<Hypothesis> hypotheses;
  std::vector<std::vector<int>> alignments;  // One for each hypothesis.
  std::optional<double> reference_score;

  bool is_blank() const { return source.ids.empty(); }
};

// Reads and tokenises the input, a bounded window at a time. Every line gives one segment.
class SegmentReader {
 public:
  SegmentReader(const OutputOptions& options, const Weights& weights, const TextCodec& codec);

  // Empty at the end. It returns early when a pipe has no more for now.
  std::vector<Segment> next_window();

  void skip(std::int64_t lines);

  // Unknown for a pipe. Refuses references of another count before any work is spent on them.
  std::optional<std::int64_t> count_lines() const;

  const std::string& name() const { return source_.name(); }

  // Says what was wrong with the input as a whole.
  void finish() const;

 private:
  std::optional<Line> next_line(Side side);
  std::string clean_text(const Line& line, const LineReader& reader) const;
  Encoded bounded(Encoded encoded, const LineReader& reader) const;
  void check_tag(std::string_view line, Side side, const LineReader& reader);
  void read_reference(Segment& segment);
  void count_unknown(const std::vector<Segment>& window);

  const OutputOptions& options_;
  const Weights& weights_;
  const TextCodec& codec_;
  LineReader source_;
  std::optional<LineReader> reference_;
  Sided<std::int64_t> last_text_line_{};
  std::int64_t tokens_ = 0;
  std::int64_t unknown_ = 0;
  LostCharacters lost_;
  InputHints hints_;
  std::int64_t wrong_tags_ = 0;
  Sided<std::map<char, Tokens>> tags_by_first_byte_;  // Which tells the kinds of brackets apart.
};

}  // namespace onmt
