#pragma once

#include "onmt/base/atomic_file.h"
#include "onmt/commands/translate/segment_reader.h"

namespace onmt {

// Writes each segment's results, n_best lines for every input line, and logs what is asked for.
class SegmentWriter {
 public:
  SegmentWriter(const TranslateConfig& config, AtomicFile& output);

  void write(std::span<const Segment> window);

  // Logs the mean scores.
  void finish() const;

  std::int64_t reference_tokens() const { return reference_tokens_; }
  std::int64_t lines() const { return lines_; }  // That are not blank.

 private:
  std::string result_line(const Segment& segment, std::size_t rank) const;
  void log_details(const Segment& segment) const;
  void show_attention(const Decoded& best, std::int64_t line) const;

  const OutputOptions& options_;
  int n_best_;
  AtomicFile& output_;

  std::int64_t lines_ = 0;
  std::int64_t reference_tokens_ = 0;
  double score_ = 0;
  double reference_score_ = 0;
};

}  // namespace onmt
