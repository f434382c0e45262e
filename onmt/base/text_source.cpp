#include "onmt/base/text_source.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>
#include <string_view>

#include "onmt/base/error.h"
#include "onmt/base/utf8.h"

namespace onmt {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kChunkBytes = 1 << 16;

constexpr auto kGzipMagic = "\x1f\x8b"sv;
constexpr auto kUtf8Mark = "\xef\xbb\xbf"sv;
constexpr auto kUtf16LittleMark = "\xff\xfe"sv;
constexpr auto kUtf16BigMark = "\xfe\xff"sv;

// Waiting only while this holds lets a one-letter line on a pipe be answered at once.
bool may_grow_into(std::string_view start, std::string_view magic) {
  return start.size() < magic.size() && magic.starts_with(start);
}

bool every_other_byte_is_zero(std::string_view start) {
  constexpr std::size_t kSample = 8;
  if (start.size() < kSample) return false;
  for (std::size_t i = 1; i < kSample; ++i) {
    if ((start[i] == 0) == (start[i - 1] == 0)) return false;
  }
  return true;
}

// Names what would otherwise be read as lines of nonsense.
std::string_view unreadable_kind(std::string_view start) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kKinds{{
      {"\xfd\x37\x7a\x58\x5a\0"sv, "compressed with xz"},
      {"\x28\xb5\x2f\xfd"sv, "compressed with zstd"},
      {"PK\x03\x04"sv, "a zip archive"},
      {"\xff\xfe\0\0"sv, "UTF-32"},
      {"\0\0\xfe\xff"sv, "UTF-32"},
  }};
  for (const auto& [magic, kind] : kKinds) {
    if (start.starts_with(magic)) return kind;
  }
  if (start.starts_with("BZh") && start.find("1AY&SY") == 4) return "compressed with bzip2";
  if (every_other_byte_is_zero(start)) return "UTF-16 without a byte-order mark";
  return {};
}

}  // namespace

class TextSource::Inflater {
 public:
  Inflater() {
    constexpr int kGzipWindow = 16 + MAX_WBITS;
    if (inflateInit2(&stream_, kGzipWindow) != Z_OK) throw std::bad_alloc();
  }
  ~Inflater() { inflateEnd(&stream_); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  // Moves up to a chunk from `input` to `output`. False if the data is damaged.
  bool inflate_some(std::string& input, std::string& output) {
    if (complete_) {
      if (input.empty()) return true;
      inflateReset(&stream_);  // Files joined with cat hold several members.
    }
    const std::size_t before = output.size();
    output.resize(before + kChunkBytes);
    stream_.next_in = reinterpret_cast<Bytef*>(input.data());
    stream_.avail_in = input.size();
    stream_.next_out = reinterpret_cast<Bytef*>(output.data() + before);
    stream_.avail_out = kChunkBytes;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    input.erase(0, input.size() - stream_.avail_in);
    output.resize(output.size() - stream_.avail_out);
    complete_ = status == Z_STREAM_END;
    has_more_ = !input.empty() || (!complete_ && stream_.avail_out == 0);
    return complete_ || status == Z_OK || status == Z_BUF_ERROR;
  }

  bool complete() const { return complete_; }
  bool has_more() const { return has_more_; }

 private:
  z_stream stream_{};
  bool complete_ = false;
  bool has_more_ = false;
};

TextSource::TextSource(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status{};
  if (!file_ || fstat(file_.get(), &status) != 0) {
    throw InputError({name_}, "cannot read this file: " + system_cause());
  }
  if (S_ISDIR(status.st_mode)) throw InputError({name_}, "this is a folder; name a file in it");
  regular_file_ = S_ISREG(status.st_mode) && path != "-";
}

TextSource::~TextSource() = default;
TextSource::TextSource(TextSource&&) noexcept = default;
TextSource& TextSource::operator=(TextSource&&) noexcept = default;

bool TextSource::plain() const {
  return regular_file_ && compression_ == Compression::none && encoding_ == Encoding::utf8;
}

bool TextSource::would_block() const {
  if (file_ended_ || (inflater_ && inflater_->has_more())) return false;
  pollfd request{.fd = file_.get(), .events = POLLIN};
  return poll(&request, 1, 0) <= 0;
}

void TextSource::read_some(std::string& text) {
  if (!inflater_ || !inflater_->has_more()) read_raw();

  if (compression_ == Compression::unknown) detect_compression();
  if (compression_ == Compression::unknown) return;
  if (compression_ == Compression::none) {
    encoded_ += raw_;
    raw_.clear();
    ended_ = file_ended_;
  } else {
    if (!inflater_->inflate_some(raw_, encoded_)) {
      throw InputError({name_}, "the gzip data is damaged; copy or download the file again");
    }
    ended_ = file_ended_ && !inflater_->has_more();
    if (ended_ && !inflater_->complete()) {
      throw InputError({name_}, "the gzip data is truncated; copy or download the file again");
    }
  }

  if (encoding_ == Encoding::unknown) detect_encoding();
  if (encoding_ == Encoding::unknown) return;
  if (encoding_ == Encoding::utf8) {
    text += encoded_;
    encoded_.clear();
  } else {
    decode_utf16(text);
  }
}

void TextSource::read_raw() {
  if (file_ended_) return;
  std::array<char, kChunkBytes> chunk;
  ssize_t count = 0;
  while ((count = read(file_.get(), chunk.data(), chunk.size())) < 0) {
    if (errno == EAGAIN) {  // Some parents hand down a non-blocking pipe.
      pollfd request{.fd = file_.get(), .events = POLLIN};
      poll(&request, 1, -1);
    } else if (errno != EINTR) {
      throw InputError({name_}, "cannot read this file: " + system_cause());
    }
  }
  raw_.append(chunk.data(), count);
  file_ended_ = count == 0;
}

void TextSource::detect_compression() {
  if (!file_ended_ && may_grow_into(raw_, kGzipMagic)) return;
  compression_ = raw_.starts_with(kGzipMagic) ? Compression::gzip : Compression::none;
  if (compression_ == Compression::gzip) inflater_ = std::make_unique<Inflater>();
}

void TextSource::detect_encoding() {
  const auto undecided = [&](std::string_view mark) { return may_grow_into(encoded_, mark); };
  constexpr std::array kMarks{kUtf8Mark, kUtf16LittleMark, kUtf16BigMark};
  if (!ended_ && std::ranges::any_of(kMarks, undecided)) return;
  if (const auto kind = unreadable_kind(encoded_); !kind.empty()) {
    throw InputError({name_}, fmt::format("this file is {}; save it as UTF-8 text, "
                                          "plain or compressed with gzip",
                                          kind));
  }
  encoding_ = encoded_.starts_with(kUtf16LittleMark) ? Encoding::utf16_little
              : encoded_.starts_with(kUtf16BigMark)  ? Encoding::utf16_big
                                                     : Encoding::utf8;
  for (const auto mark : kMarks) {
    if (encoded_.starts_with(mark)) mark_size_ = mark.size();
  }
  encoded_.erase(0, mark_size_);
}

void TextSource::decode_utf16(std::string& text) {
  const std::size_t high_byte = encoding_ == Encoding::utf16_little ? 1 : 0;
  const auto unit = [&](std::size_t at) -> char32_t {
    return static_cast<unsigned char>(encoded_[at + high_byte]) << 8 |
           static_cast<unsigned char>(encoded_[at + 1 - high_byte]);
  };
  std::size_t at = 0;
  while (at + 2 <= encoded_.size()) {
    char32_t character = unit(at);
    if ((character & 0xFC00) == 0xD800) {
      const bool followed = at + 4 <= encoded_.size();
      if (!followed && !ended_) break;
      if (followed && (unit(at + 2) & 0xFC00) == 0xDC00) {
        at += 2;
        character = 0x10000 + ((character & 0x3FF) << 10) + (unit(at) & 0x3FF);
      }
    }
    append_utf8(text, character);  // Half a pair becomes invalid UTF-8, and so gets reported.
    at += 2;
  }
  encoded_.erase(0, at);
  if (ended_ && !encoded_.empty()) {
    throw InputError({name_}, "the UTF-16 text ends in half a character, so it is truncated");
  }
}

}  // namespace onmt
