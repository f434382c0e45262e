#pragma once

#include <map>

#include "onmt/base/atomic_file.h"
#include "onmt/document/notice.h"

namespace onmt {

// Where a job's notices go: all to their file, the first few of each kind to the log, and their
// count to the summary.
class NoticeLog {
 public:
  // The file may be null. `earlier` counts those of an earlier try, by kind.
  NoticeLog(std::string input_name, AtomicFile* file,
            std::map<std::string, std::int64_t> earlier = {});

  // `file` is empty if the input is only one.
  void add(const Notices& notices, const std::string& file = {});

  // Those of another file than the input, which have been logged already.
  void add_of_file(const std::string& file, const Notices& notices);

  // Logs the summary. If it is strict, it then throws for any notice.
  void finish(bool is_strict) const;

 private:
  void record(const Notice& notice, const std::string& file);

  std::string input_name_;
  AtomicFile* file_;                            // May be null.
  std::map<std::string, std::int64_t> counts_;  // By kind.
};

}  // namespace onmt
