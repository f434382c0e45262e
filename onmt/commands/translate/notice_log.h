#pragma once

#include "onmt/commands/translate/job_output.h"
#include "onmt/document/notice.h"

namespace onmt {

// Where a job's notices go: all to their file, the first few of each kind to the log, and their
// count to the summary.
class NoticeLog {
 public:
  NoticeLog(std::string input_name, JobOutput& output);

  void add(const Notices& notices);

  // Those of another file than the input, which have been logged already.
  void add_of_file(const std::string& file, const Notices& notices);

  // Logs the summary, and returns the count.
  std::int64_t finish() const;

 private:
  void record(const Notice& notice, const std::string& file);

  std::string input_name_;
  AtomicFile* file_;                            // May be null.
  std::map<std::string, std::int64_t> counts_;  // By kind.
};

}  // namespace onmt
