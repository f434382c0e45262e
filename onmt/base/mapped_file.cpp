#include "onmt/base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "onmt/base/descriptor.h"
#include "onmt/base/error.h"
#include "onmt/base/signals.h"

namespace onmt {
namespace {

constexpr std::size_t kPieceBytes = 4 << 20;

InputError changed_under_us(const std::string& path) {
  return {{path},
          "the file was changed while it was being read; try again, and replace a file that is in "
          "use with mv rather than cp"};
}

std::int64_t time_of_writing(const struct stat& status) {
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

}  // namespace

MappedFile::MappedFile(std::string path) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) {
    throw InputError({path_}, "cannot read this file: " + system_cause());
  }
  if (S_ISDIR(status.st_mode)) throw InputError({path_}, "this is a folder; name a file in it");
  if (!S_ISREG(status.st_mode))
    throw InputError({path_}, "this must be a file, not a pipe or device");
  if (status.st_size == 0) return;
  const void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) throw InputError({path_}, "cannot map this file: " + system_cause());
  bytes_ = {static_cast<const char*>(start), static_cast<std::size_t>(status.st_size)};
  inode_ = status.st_ino;
  written_at_ = time_of_writing(status);
  when_cut_ = std::make_unique<ExplainBusError>(bytes_, changed_under_us(path_).what());
}

MappedFile::~MappedFile() {
  when_cut_.reset();
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

MappedFile::MappedFile(MappedFile&& other) noexcept { *this = std::move(other); }

MappedFile& MappedFile::operator=(MappedFile&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(bytes_, other.bytes_);
  std::swap(inode_, other.inode_);
  std::swap(written_at_, other.written_at_);
  std::swap(contents_, other.contents_);
  std::swap(when_cut_, other.when_cut_);
  return *this;
}

void MappedFile::drop_pages(std::string_view part) const {
  const std::size_t into_page = (part.data() - bytes_.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<char*>(part.data() - into_page), part.size() + into_page, MADV_DONTNEED);
}

std::uint64_t MappedFile::checksum() const {
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < bytes_.size(); at += kPieceBytes) {
    const std::string_view piece = bytes_.substr(at, kPieceBytes);
    sum = XXH3_64bits_withSeed(piece.data(), piece.size(), sum);
    drop_pages(piece);
  }
  return sum;
}

void MappedFile::remember_contents() const { contents_ = checksum(); }

void MappedFile::release(std::string_view part) const {
  // On any other memory, the call below would erase the contents.
  const bool ours = std::less_equal()(bytes_.begin(), part.begin()) &&
                    std::less_equal()(part.end(), bytes_.end());
  if (part.empty() || !ours) return;
  drop_pages(part);

  // Another file may have taken the name, which does ours no harm.
  struct stat now{};
  if (stat(path_.c_str(), &now) != 0 || now.st_ino != inode_) return;
  if (now.st_size != std::ssize(bytes_)) throw changed_under_us(path_);
  if (time_of_writing(now) == written_at_) return;
  if (!contents_ || checksum() != *contents_) throw changed_under_us(path_);
  written_at_ = time_of_writing(now);
}

void MappedFile::stream(std::string_view part,
                        const std::function<void(std::string_view)>& visit) const {
  for (std::size_t at = 0; at < part.size(); at += kPieceBytes) {
    const std::string_view piece = part.substr(at, kPieceBytes);
    visit(piece);
    release(piece);
  }
}

}  // namespace onmt
