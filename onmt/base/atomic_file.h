#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "onmt/base/descriptor.h"
#include "onmt/base/signals.h"

namespace onmt {

// The one way in which files are written. Bytes go to a temporary file that takes the real name
// only in commit(), so a crash, a full disk or an exception leaves the earlier file or none, never
// part of a new one. Missing folders are made, and a symbolic link is written through.
//
// "-" (standard output), /dev/fd/N, devices and pipes cannot be replaced, and are written directly.
// Nor can a file that is mounted by itself or lies in a read-only folder: commit() copies into it.
//
// A path that cannot be opened is an InputError; a write that fails later is a std::system_error.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);

  // Goes on after the first `kept` bytes of `unfinished`, which is then the temporary file. What
  // has been flushed to it outlasts any failure.
  AtomicFile(const std::string& path, const std::string& unfinished, std::int64_t kept);

  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::string_view bytes);

  // Replaces bytes written earlier. Fails on a pipe.
  void overwrite(std::int64_t offset, std::string_view bytes);

  // Hands what is buffered to the system, so that the reader of a pipe sees it.
  void flush();

  // Makes the file durable under its real name. Nothing may be written afterwards.
  void commit();

  std::int64_t size() const { return size_; }

 private:
  void open_temporary();
  void copy_into_target();
  void send(std::string_view bytes, std::optional<std::int64_t> offset = std::nullopt);
  [[noreturn]] void fail() const;

  std::string name_;                       // As the user knows it.
  std::string target_;                     // With links followed.
  std::string temporary_;                  // Empty when writing directly, and once committed.
  std::optional<RemoveOnSignal> cleanup_;  // Unless the temporary is to outlast a failure.
  Descriptor file_;
  std::string buffer_;
  std::int64_t size_ = 0;
};

// Writes a whole file through AtomicFile.
void write_file(const std::string& path, std::string_view bytes);

// Makes the folder if need be, and throws InputError unless files can be created in it.
void require_writable_folder(const std::string& folder);

// Removes what killed writers left of files whose paths start with `prefix`. The caller must know
// that none is alive, as by holding a FileLock.
void remove_stale_temporaries(const std::string& prefix);

// Whether two paths lead to one regular file, which need not exist yet. Never so for "-".
bool same_file(const std::string& first, const std::string& second);

}  // namespace onmt
