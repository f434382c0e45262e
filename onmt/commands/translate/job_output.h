#pragma once

#include "onmt/base/atomic_file.h"
#include "onmt/base/file_lock.h"
#include "onmt/commands/translate/config.h"

namespace onmt {

// Where a job's results go. With `resume`, they gather in <output>.<key>.partial. The key stands
// for the inputs, models and settings, so that only the same job can go on from that file.
class JobOutput {
 public:
  explicit JobOutput(const TranslateConfig& config);

  AtomicFile& file() { return *file_; }
  AtomicFile* notices() { return notices_ ? &*notices_ : nullptr; }

  // Only now do the files exist.
  void commit();

  // How many of each kind an earlier try has had.
  const std::map<std::string, std::int64_t>& earlier_notices() const { return earlier_notices_; }

  // Input lines whose results an earlier try has written.
  std::int64_t finished_lines() const { return finished_lines_; }

 private:
  void resume_notices(const OutputOptions& io, const std::string& unfinished);

  std::optional<FileLock> lock_;
  std::optional<AtomicFile> file_;
  std::optional<AtomicFile> notices_;
  std::string unfinished_notices_;
  bool discards_notices_ = false;
  std::map<std::string, std::int64_t> earlier_notices_;
  std::int64_t finished_lines_ = 0;
};

}  // namespace onmt
