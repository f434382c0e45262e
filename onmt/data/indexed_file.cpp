#include "onmt/data/indexed_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>

#include "onmt/base/progress.h"

namespace onmt {
namespace {

// Every line starts within this many bytes of its block's start.
constexpr std::int64_t kBlockBytes = 4096;
constexpr std::size_t kCacheWriteBytes = 1 << 20;

Descriptor make_cache_file(const std::string& name) {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  std::string path = folder + "/onmt-corpus-XXXXXX";
  Descriptor file(::mkostemp(path.data(), O_CLOEXEC));
  if (!file) {
    throw InputError({name}, fmt::format("cannot make a decoded copy in {}: {}; set TMPDIR", folder,
                                         system_cause()));
  }
  ::unlink(path.c_str());
  return file;
}

}  // namespace

IndexedFile::IndexedFile(const std::string& path, const std::function<void(const Line&)>& inspect) {
  LineReader reader(path);
  name_ = reader.name();
  const bool in_place = path != "-" && reader.plain();
  file_ =
      in_place ? Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) : make_cache_file(name_);
  if (!file_) throw InputError({name_}, system_cause());

  Progress progress("Reading " + name_, "lines");
  std::string pending;
  std::int64_t lines = 0;
  std::int64_t cached_bytes = 0;
  while (const std::optional<Line> line = reader.next()) {
    const std::int64_t offset = in_place ? line->offset : cached_bytes + std::ssize(pending);
    if (blocks_.empty() || offset - blocks_.back().offset >= kBlockBytes) {
      blocks_.push_back({lines, offset});
    }
    if (!in_place) {
      // A line that was cut, perhaps before a four-byte character, must still be over the limit.
      pending.append(line->text).append(line->cut ? "....\r\n" : "\r\n");
      if (pending.size() >= kCacheWriteBytes) {
        cached_bytes += std::ssize(pending);
        write_cache(pending);
      }
    }
    fingerprint_ = XXH3_64bits_withSeed(line->text.data(), line->text.size(), fingerprint_);
    if (inspect) inspect(*line);
    ++lines;
    progress.advance();
  }
  write_cache(pending);
  blocks_.push_back({lines, ::lseek(file_.get(), 0, SEEK_END)});
  blocks_.shrink_to_fit();
}

void IndexedFile::write_cache(std::string& pending) const {
  for (std::string_view rest = pending; !rest.empty();) {
    const ssize_t written = ::write(file_.get(), rest.data(), rest.size());
    if (written < 0 && errno != EINTR) {
      throw InputError({name_}, "cannot write a decoded copy: " + system_cause() +
                                    "; set TMPDIR to a folder with room for it");
    }
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
  pending.clear();
}

std::optional<std::string> IndexedFile::line(std::int64_t index) const {
  const auto changed = [&] {
    return InputError({name_, index + 1}, "the file has changed since the run began");
  };
  const auto next = std::ranges::upper_bound(blocks_, index, {}, &Block::first_line);
  const Block& block = *std::prev(next);
  constexpr std::int64_t kMostBytes = kBlockBytes + kMaxLineBytes + 2;
  std::string bytes(std::min(next->offset - block.offset, kMostBytes), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t got =
        ::pread(file_.get(), &bytes[done], bytes.size() - done, block.offset + done);
    if (got == 0) throw changed();
    if (got < 0 && errno != EINTR) throw std::system_error(errno, std::generic_category(), name_);
    done += std::max<ssize_t>(got, 0);
  }
  const bool ends_with_its_line = next->first_line < size() && std::ssize(bytes) < kMostBytes;
  if (ends_with_its_line && !bytes.ends_with('\n')) throw changed();

  std::string_view text = bytes;
  for (std::int64_t line = block.first_line; line < index; ++line) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) throw changed();
    text.remove_prefix(end + 1);
  }
  text = text.substr(0, text.find('\n'));
  if (text.ends_with('\r')) text.remove_suffix(1);
  if (text.size() > kMaxLineBytes) return std::nullopt;
  return std::string(text);
}

}  // namespace onmt
