#pragma once

#include "onmt/base/atomic_file.h"
#include "onmt/commands/translate/segment_reader.h"

namespace onmt {

// Writes each segment's results, n_best lines for every input line, and logs what is asked for.
class SegmentWriter {
 public:
  SegmentWriter(const TranslateConfig& config, const TextCodec& codec, std::string input_name,
                AtomicFile& output);

  void write(std::span<const Segment> window);

  // Only now does the output file exist.
  void finish(double seconds);

 private:
  Tokens target_tokens(const Segment& segment, const Hypothesis& hypothesis) const;
  std::string alignment(const Segment& segment, std::size_t rank) const;
  std::string result_line(const Segment& segment, std::size_t rank) const;
  void log_details(const Segment& segment) const;
  void show_attention(const Segment& segment) const;
  void count(const Segment& segment);
  void warn_of_unknown_tokens() const;

  const OutputOptions& options_;
  int n_best_;
  const TextCodec& codec_;
  std::string input_name_;
  StringMap<std::string> phrases_;
  AtomicFile& output_;

  std::int64_t sentences_ = 0;
  std::int64_t tokens_ = 0;
  std::int64_t cut_ = 0;
  std::int64_t unknown_ = 0;
  std::int64_t first_unknown_line_ = 0;
  std::int64_t reference_tokens_ = 0;
  double score_ = 0;
  double reference_score_ = 0;
};

}  // namespace onmt
