#include "onmt/base/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <fstream>

#include "onmt/base/error.h"
#include "onmt/base/log.h"

namespace onmt {
namespace {

bool still_named(const Descriptor& file, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(file.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

std::string holder_of(const std::string& path) {
  long pid = 0;
  return std::ifstream(path) >> pid ? fmt::format("process {}", pid) : "another process";
}

}  // namespace

FileLock::FileLock(std::string path, const std::string& advice) : path_(std::move(path)) {
  // The last holder removes the file, perhaps between our opening and locking it.
  do {
    file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!file_) throw InputError({path_}, "cannot write this file: " + system_cause());
    if (flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno == EWOULDBLOCK) {
        throw InputError({path_}, fmt::format("in use by {}; {}", holder_of(path_), advice));
      }
      log::warning("{}: going on without a lock: {}", path_, system_cause());
      return;
    }
  } while (!still_named(file_, path_));
  std::ofstream(path_) << getpid() << '\n';
}

FileLock::~FileLock() { unlink(path_.c_str()); }

}  // namespace onmt
