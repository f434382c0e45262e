#include "onmt/base/atomic_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <atomic>
#include <charconv>
#include <filesystem>

#include "onmt/base/error.h"
#include "onmt/base/mapped_file.h"

namespace onmt {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferBytes = 1 << 16;
constexpr std::string_view kTemporarySuffix = ".partial";

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

void make_folders(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw InputError({folder}, "cannot make this folder: " + error.message());
}

// Whether the path is /proc/<process>/fd/<number>, where /dev/fd/3 and /dev/stdout lead.
bool names_descriptor(const fs::path& path) {
  std::error_code missing;
  const fs::path folder = fs::canonical(folder_of(path), missing);
  return folder.string().starts_with("/proc/") && folder.filename() == "fd";
}

// Unlike fs::canonical, this also follows a link to a file that does not exist yet. It stops at a
// descriptor: the shell may have pointed that at a regular file, which must then not be replaced.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int i = 0; i < kMostLinks; ++i) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link || names_descriptor(path)) return path;
    path = folder_of(path) / next;
  }
  throw InputError({path}, "the symbolic links here form a loop");
}

// Shares the place in the file with whoever handed the descriptor down.
Descriptor duplicate(int number) {
  const bool is_inherited = fcntl(number, F_GETFD) == 0;  // Our own are closed on exec.
  if (is_inherited && (fcntl(number, F_GETFL) & O_ACCMODE) != O_RDONLY)
    return Descriptor(fcntl(number, F_DUPFD_CLOEXEC, 0));
  errno = EBADF;
  return Descriptor();
}

Descriptor open_descriptor(const fs::path& path) {
  const std::string name = path.filename();
  int number = -1;
  std::from_chars(name.data(), name.data() + name.size(), number);
  if (fs::equivalent(folder_of(path), "/proc/self/fd")) return duplicate(number);
  return Descriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
}

// Hidden, so that no pattern for finished files matches it.
fs::path temporary_beside(const fs::path& target) {
  static std::atomic<int> serial = 0;
  return folder_of(target) / fmt::format(".{}.{}-{}{}", target.filename().string(), getpid(),
                                         serial++, kTemporarySuffix);
}

}  // namespace

AtomicFile::AtomicFile(const std::string& path) : name_(path == "-" ? "standard output" : path) {
  if (path.empty()) throw InputError("the path of an output file is empty");
  struct stat existing{};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (path == "-") {
    file_ = duplicate(STDOUT_FILENO);
  } else if (path.ends_with('/') || (exists && S_ISDIR(existing.st_mode))) {
    throw InputError({name_}, "this is a folder; name a file in it");
  } else if (target_ = follow_links(path); names_descriptor(target_)) {
    file_ = open_descriptor(target_);
  } else if (exists && !S_ISREG(existing.st_mode)) {
    file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    open_temporary();
    if (file_ && exists) fchmod(file_.get(), existing.st_mode & 0777);  // Private stays private.
  }
  if (!file_) throw InputError({name_}, "cannot write this file: " + system_cause());
}

AtomicFile::AtomicFile(const std::string& path, const std::string& unfinished, std::int64_t kept)
    : name_(path),
      target_(follow_links(path)),
      temporary_(unfinished),
      file_(open(unfinished.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)),
      size_(kept) {
  if (!file_ || ftruncate(file_.get(), kept) != 0) {
    throw InputError({unfinished}, "cannot write this file: " + system_cause());
  }
  if (struct stat existing{}; stat(target_.c_str(), &existing) == 0)
    fchmod(file_.get(), (existing.st_mode & 0777) | S_IWUSR);
}

void AtomicFile::open_temporary() {
  const auto open_beside = [&](const fs::path& path) {
    cleanup_.reset();
    temporary_ = temporary_beside(path);
    cleanup_.emplace(temporary_);
    unlink(temporary_.c_str());  // Left by a killed process that had our id.
    file_ = Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  };
  make_folders(folder_of(target_));
  open_beside(target_);
  if (file_) return;
  const int cause = errno;
  if (access(target_.c_str(), W_OK) == 0) {
    open_beside(fs::temp_directory_path() / fs::path(target_).filename());
  } else {
    errno = cause;
  }
}

AtomicFile::~AtomicFile() {
  if (cleanup_) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  size_ += std::ssize(bytes);
  if (buffer_.size() + bytes.size() > kBufferBytes) flush();
  if (bytes.size() > kBufferBytes) {
    send(bytes);
  } else {
    buffer_ += bytes;
  }
}

void AtomicFile::overwrite(std::int64_t offset, std::string_view bytes) {
  flush();
  send(bytes, offset);
}

void AtomicFile::flush() {
  send(buffer_);
  buffer_.clear();
  if (!temporary_.empty() && !cleanup_ && fdatasync(file_.get()) != 0) fail();
}

void AtomicFile::commit() {
  flush();
  if (!temporary_.empty()) {
    if (fsync(file_.get()) != 0) fail();
    if (rename(temporary_.c_str(), target_.c_str()) != 0) copy_into_target();
    temporary_.clear();
    cleanup_.reset();
    // Some network file systems cannot sync a folder, and say EINVAL.
    const Descriptor folder(open(folder_of(target_).c_str(), O_RDONLY | O_CLOEXEC));
    if (folder && fsync(folder.get()) != 0 && errno != EINVAL && errno != EROFS) fail();
  }
  file_ = Descriptor();
}

// The copy is not atomic, so the temporary outlasts a failure or a stop.
void AtomicFile::copy_into_target() {
  cleanup_.reset();
  name_ = fmt::format("{} (whose contents are kept in {})", name_, temporary_);
  const MappedFile finished(temporary_);
  file_ = Descriptor(open(target_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!file_) fail();
  finished.stream(finished.bytes(), [&](std::string_view piece) { send(piece); });
  if (fsync(file_.get()) != 0) fail();
  unlink(temporary_.c_str());
}

void AtomicFile::send(std::string_view bytes, std::optional<std::int64_t> offset) {
  while (!bytes.empty()) {
    const ssize_t count = offset ? pwrite(file_.get(), bytes.data(), bytes.size(), *offset)
                                 : ::write(file_.get(), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
      if (offset) *offset += count;
    } else if (errno == EAGAIN) {  // Some parents hand down a non-blocking pipe.
      pollfd request{.fd = file_.get(), .events = POLLOUT};
      poll(&request, 1, -1);
    } else if (errno != EINTR) {
      fail();
    }
  }
}

void AtomicFile::fail() const {
  const std::error_code cause(errno, std::generic_category());
  throw std::system_error(cause, name_ + ": cannot write this file");
}

void write_file(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void require_writable_folder(const std::string& folder) {
  const fs::path path = folder.empty() ? "." : folder;
  make_folders(path);
  const fs::path probe = temporary_beside(path / "probe");
  if (!Descriptor(open(probe.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600))) {
    throw InputError({path}, "cannot write in this folder: " + system_cause());
  }
  unlink(probe.c_str());
}

void remove_stale_temporaries(const std::string& prefix) {
  const std::string start = "." + fs::path(prefix).filename().string();
  std::error_code ignored;  // A leftover that stays costs only space.
  for (const auto& entry : fs::directory_iterator(folder_of(prefix), ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(start) && name.ends_with(kTemporarySuffix)) fs::remove(entry, ignored);
  }
}

bool same_file(const std::string& first, const std::string& second) {
  if (first == "-" || second == "-") return false;
  std::error_code error;
  if (fs::exists(first, error)) {
    return fs::is_regular_file(first, error) && fs::equivalent(first, second, error);
  }
  const auto resolved = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(follow_links(path), error), error);
  };
  return resolved(first) == resolved(second) && !error;
}

}  // namespace onmt
