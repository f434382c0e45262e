#include "onmt/base/text_source.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "onmt/base/decompressor.h"
#include "onmt/base/error.h"

namespace onmt {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kChunkBytes = 1 << 16;

bool every_other_byte_is_zero(std::string_view start) {
  constexpr std::size_t kSample = 8;
  if (start.size() < kSample) return false;
  for (std::size_t i = 1; i < kSample; ++i) {
    if ((start[i] == 0) == (start[i - 1] == 0)) return false;
  }
  return true;
}

// Names what would otherwise be read as lines of nonsense, and what to do about it.
std::string unreadable_kind(std::string_view start) {
  struct Kind {
    std::size_t offset;
    std::string_view magic;
    std::string_view name;
    std::string_view remedy;
  };
  constexpr auto kUnpack = "unpack it, and name a text file from it"sv;
  constexpr auto kSave = "save it as UTF-8 text"sv;
  constexpr std::array<Kind, 10> kKinds{{
      {257, "ustar\0"sv, "a tar archive", kUnpack},
      {257, "ustar  \0"sv, "a tar archive", kUnpack},
      {0, "7z\xbc\xaf"sv, "a 7z archive", kUnpack},
      {0, "Rar!\x1a"sv, "a RAR archive", kUnpack},
      {0, "PK\x03\x04"sv, "a zip archive or an office document", "unpack it, or save it as text"},
      {0, "\xd0\xcf\x11\xe0"sv, "an office document", kSave},
      {0, "%PDF-1."sv, "a PDF", kSave},
      {0, "PAR1\x15"sv, "a Parquet table", kSave},
      {0, "\xff\xfe\0\0"sv, "UTF-32", kSave},
      {0, "\0\0\xfe\xff"sv, "UTF-32", kSave},
  }};
  for (const auto& [offset, magic, name, remedy] : kKinds) {
    if (offset < start.size() && start.substr(offset).starts_with(magic)) {
      return fmt::format("{}; {}", name, remedy);
    }
  }
  if (!every_other_byte_is_zero(start)) return {};
  return fmt::format("UTF-16 without a byte-order mark; {}", kSave);
}

// Appends what the file has next, waiting until it has something or ends.
void read_chunk(int file, const std::string& name, std::string& bytes) {
  std::array<char, kChunkBytes> chunk;
  while (true) {
    // A named pipe that has had no writer yet would read as empty.
    pollfd request{.fd = file, .events = POLLIN};
    const ssize_t count = poll(&request, 1, -1) < 0 ? -1 : read(file, chunk.data(), chunk.size());
    if (count >= 0) {
      bytes.append(chunk.data(), count);
      return;
    }
    if (errno != EAGAIN && errno != EINTR) {
      throw InputError({name}, "cannot read this file: " + system_cause());
    }
  }
}

}  // namespace

std::string input_name(const std::string& path) { return path == "-" ? "standard input" : path; }

Descriptor open_input(const std::string& path) {
  Descriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) throw InputError({input_name(path)}, "cannot read this file: " + system_cause());
  return file;
}

TextSource::TextSource(const std::string& path) : TextSource(open_input(path), input_name(path)) {
  struct stat status{};
  fstat(file_.get(), &status);
  if (S_ISDIR(status.st_mode)) throw InputError({name_}, "this is a folder; name a file in it");
  regular_file_ = S_ISREG(status.st_mode) && path != "-";
}

TextSource::TextSource(Descriptor file, std::string name)
    : name_(std::move(name)), file_(std::move(file)) {}

TextSource::~TextSource() = default;
TextSource::TextSource(TextSource&&) noexcept = default;
TextSource& TextSource::operator=(TextSource&&) noexcept = default;

bool TextSource::plain() const {
  return regular_file_ && !decompressor_ && knows_encoding_ && !decoder_;
}

bool TextSource::would_block() const {
  if (ended_) return false;
  pollfd request{.fd = file_.get(), .events = POLLIN};
  return poll(&request, 1, 0) <= 0;
}

bool TextSource::wait_beside(const TextSource& other) const {
  std::array<pollfd, 2> requests{
      {{ended_ || regular_file_ ? -1 : file_.get(), POLLIN}, {other.file_.get(), POLLIN}}};
  poll(requests.data(), requests.size(), -1);
  return requests[0].revents != 0;
}

void TextSource::read_some(std::string& text) {
  if (ended_) return;
  if (decompressor_) {
    ended_ = !decompressor_->read_some(encoded_);
  } else {
    const std::size_t before = encoded_.size();
    read_chunk(file_.get(), name_, encoded_);
    ended_ = encoded_.size() == before;
  }
  if (!knows_compression_) detect_compression();
  if (!knows_compression_) return;

  if (!knows_encoding_) detect_encoding();
  if (!knows_encoding_) return;
  decoder_ ? decoder_->decode(encoded_, text) : void(text += encoded_);
  encoded_.clear();
  if (ended_ && decoder_ && decoder_->is_inside_character())
    throw InputError({name_}, "the UTF-16 text ends in half a character, so it is truncated");
}

void TextSource::detect_compression() {
  const std::optional<bool> is_compressed = Decompressor::is_needed(encoded_);
  knows_compression_ = is_compressed.has_value() || ended_;
  if (is_compressed != true) return;
  decompressor_ = std::make_unique<Decompressor>(
      name_, std::exchange(encoded_, {}),
      [file = file_.get(), name = name_](std::string& bytes) { read_chunk(file, name, bytes); });
  ended_ = !decompressor_->read_some(encoded_);
}

void TextSource::detect_encoding() {
  // Waiting only for the rest of a mark lets a one-letter line on a pipe be answered at once.
  if (!ended_ && encoded_.size() < 3 && !encoded_.ends_with('\n')) return;
  if (const auto kind = unreadable_kind(encoded_);
      !kind.empty() && !(takes_zip && encoded_.starts_with("PK"))) {
    throw InputError({name_}, "this file is " + kind);
  }
  const ByteOrderMark mark = byte_order_mark(encoded_);
  if (mark.encoding != "UTF-8") decoder_.emplace(mark.encoding);
  encoded_.erase(0, mark_size_ = mark.size);
  knows_encoding_ = true;
}

}  // namespace onmt
