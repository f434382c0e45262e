#pragma once

#include <string>

#include "onmt/base/descriptor.h"

namespace onmt {

// Keeps two live processes from sharing something. The system releases the lock however its holder
// dies, so it is never stale.
class FileLock {
 public:
  // If the lock is taken, throws an InputError that names the holder and ends with `advice`.
  FileLock(std::string path, const std::string& advice);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

 private:
  std::string path_;
  Descriptor file_;
};

}  // namespace onmt
