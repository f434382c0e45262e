#include "onmt/data/indexed_file.h"

#include <sys/resource.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <utility>

#include "onmt/base/progress.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

// Every line starts within this many bytes of its block's start.
constexpr std::int64_t kBlockBytes = 4096;
constexpr std::size_t kCopyWriteBytes = 1 << 20;

std::uint32_t block_checksum(std::string_view bytes) {
  return static_cast<std::uint32_t>(XXH3_64bits(bytes.data(), bytes.size()));
}

// Corpora take at most half of the descriptors that the process may have.
bool may_stay_open(const Descriptor& file) {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) != 0 || std::cmp_less(file.get(), limit.rlim_cur / 2);
}

}  // namespace

IndexedFile::IndexedFile(const std::string& path, ScratchSpace& scratch, const Inspect& inspect) {
  build_index(scratch.open(path), path, scratch, inspect);
}

IndexedFile::IndexedFile(TextSource source, ScratchSpace& scratch, const Inspect& inspect) {
  build_index(std::move(source), "", scratch, inspect);
}

IndexedFile::IndexedFile(const std::string& path) {
  ScratchSpace scratch;
  build_index(scratch.open(path), path, scratch, nullptr);
}

void IndexedFile::build_index(TextSource source, const std::string& path, ScratchSpace& scratch,
                              const Inspect& inspect) {
  LineReader reader(std::move(source));
  name_ = reader.name();
  const bool in_place = reader.plain();
  if (in_place) file_ = std::make_shared<Descriptor>(open_input(path));

  std::string bytes;  // A block that is read back, or lines on their way to the copy.
  const auto start_block = [&](std::int64_t offset) {
    blocks_.push_back({whole_.lines, offset});
    if (!in_place || blocks_.size() == 1) return;
    bytes.resize(block_bytes(checksums_.size()));
    checksums_.push_back(block_checksum(read_block(checksums_.size(), bytes.data())));
  };

  Progress progress("Reading " + name_, "lines");
  while (const std::optional<Line> line = reader.next()) {
    const std::int64_t offset =
        in_place ? line->offset : scratch.copied_bytes() + std::ssize(bytes);
    if (blocks_.empty() || offset - blocks_.back().offset >= kBlockBytes) start_block(offset);
    if (!in_place) {
      // A line that was cut, perhaps before a four-byte character, must still be over the limit.
      bytes.append(line->text).append(line->cut ? "....\r\n" : "\r\n");
      if (bytes.size() >= kCopyWriteBytes)
        scratch.append_to_copies(std::exchange(bytes, {}), name_);
    }
    whole_ = {whole_.lines + 1,
              XXH3_64bits_withSeed(line->text.data(), line->text.size(), whole_.fingerprint)};
    if (!is_blank(line->text)) without_blank_end_ = whole_;
    if (inspect) inspect(*line);
    progress.advance();
  }

  if (in_place) {
    start_block(::lseek(file_->get(), 0, SEEK_END));
    if (!may_stay_open(*file_)) file_.reset();
  } else {
    scratch.append_to_copies(bytes, name_);
    start_block(scratch.copied_bytes());
    file_ = scratch.copies();
  }
  blocks_.shrink_to_fit();
  checksums_.shrink_to_fit();
}

std::int64_t IndexedFile::index_bytes() const {
  return std::ssize(blocks_) * sizeof(Block) + std::ssize(checksums_) * sizeof(std::uint32_t);
}

// Of an over-long line, only enough to know it for one.
std::size_t IndexedFile::block_bytes(std::size_t block) const {
  return std::clamp<std::int64_t>(blocks_[block + 1].offset - blocks_[block].offset, 0,
                                  kBlockBytes + kMaxLineBytes + 2);
}

// Gives less than block_bytes() if the file has shrunk.
std::string_view IndexedFile::read_block(std::size_t block, char* buffer) const {
  const Descriptor reopened = file_ ? Descriptor() : open_input(name_);
  const int file = (file_ ? *file_ : reopened).get();
  std::size_t done = 0;
  for (const std::size_t wanted = block_bytes(block); done < wanted;) {
    const ssize_t got = ::pread(file, buffer + done, wanted - done, blocks_[block].offset + done);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) {
      throw InputError({name_}, "cannot read this file: " + system_cause());
    }
    done += std::max<ssize_t>(got, 0);
  }
  return {buffer, done};
}

std::optional<std::string> IndexedFile::line(std::int64_t index) const {
  const std::size_t block =
      std::ranges::upper_bound(blocks_, index, {}, &Block::first_line) - blocks_.begin() - 1;
  std::array<char, 2 * kBlockBytes> usual;
  std::string large(block_bytes(block) > usual.size() ? block_bytes(block) : 0, '\0');
  std::string_view text = read_block(block, large.empty() ? usual.data() : large.data());
  if (!checksums_.empty() && block_checksum(text) != checksums_[block]) {
    throw InputError({name_, index + 1},
                     "the file has changed since the run began, at or near this line");
  }
  for (std::int64_t line = blocks_[block].first_line; line < index; ++line) {
    text.remove_prefix(text.find('\n') + 1);
  }
  text = text.substr(0, text.find('\n'));
  if (text.ends_with('\r')) text.remove_suffix(1);
  if (text.size() > kMaxLineBytes) return std::nullopt;
  return std::string(text);
}

}  // namespace onmt
