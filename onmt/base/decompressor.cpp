#include "onmt/base/decompressor.h"

#include <archive.h>
#include <zlib.h>

#include <array>
#include <new>
#include <utility>

#include "onmt/base/error.h"

namespace onmt {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kOutputBytes = 1 << 16;

constexpr auto kGzipMagic = "\x1f\x8b"sv;
constexpr std::array kCompressedStarts{kGzipMagic,
                                       "BZh"sv,                // bzip2
                                       "\xfd\x37zXZ"sv,        // xz
                                       "\x28\xb5\x2f\xfd"sv,   // zstd
                                       "\x50\x2a\x4d\x18"sv,   // pzstd
                                       "\x04\x22\x4d\x18"sv};  // lz4

InputError broken_data(const std::string& name, const std::string& how) {
  return {{name}, "the compressed data is " + how + "; copy or download the file again"};
}

}  // namespace

// libarchive would pass over gzip's checksums, so a damaged corpus would be read as if it were
// whole.
struct Decompressor::Gzip : z_stream {
  Gzip() : z_stream() {
    constexpr int kGzipWindow = 16 + MAX_WBITS;
    if (inflateInit2(this, kGzipWindow) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() { inflateEnd(this); }
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;

  int status = Z_OK;
};

std::optional<bool> Decompressor::is_needed(std::string_view start) {
  for (const std::string_view magic : kCompressedStarts) {
    if (start.starts_with(magic)) return true;
    if (magic.starts_with(start)) return std::nullopt;
  }
  return false;
}

Decompressor::Decompressor(std::string name, std::string start, Read read)
    : name_(std::move(name)),
      input_(std::move(start)),
      read_(std::move(read)),
      gzip_(input_.starts_with(kGzipMagic) ? std::make_unique<Gzip>() : nullptr),
      archive_(archive_read_new(), archive_read_free) {
  if (gzip_) return;
  if (!archive_) throw std::bad_alloc();
  for (const auto support : {archive_read_support_filter_bzip2, archive_read_support_filter_xz,
                             archive_read_support_filter_zstd, archive_read_support_filter_lz4,
                             archive_read_support_format_raw, archive_read_support_format_empty}) {
    support(archive_.get());
  }
  const auto give_input = [](archive*, void* context, const void** bytes) -> la_ssize_t {
    auto& self = *static_cast<Decompressor*>(context);
    try {
      const std::string_view input = self.next_input();
      *bytes = input.data();
      return std::ssize(input);
    } catch (...) {
      self.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  };
  if (archive_read_open(archive_.get(), this, nullptr, give_input, nullptr) != ARCHIVE_OK) refuse();
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  if (status < ARCHIVE_OK) refuse();
  is_empty_ = status == ARCHIVE_EOF;
}

Decompressor::~Decompressor() = default;

bool Decompressor::read_some(std::string& bytes) {
  if (gzip_) return inflate_some(bytes);
  std::array<char, kOutputBytes> output;
  const la_ssize_t count =
      is_empty_ ? 0 : archive_read_data(archive_.get(), output.data(), output.size());
  if (count < 0 || failure_) refuse();
  bytes.append(output.data(), count);
  return count > 0;
}

bool Decompressor::inflate_some(std::string& bytes) {
  std::array<Bytef, kOutputBytes> output;
  Gzip& gzip = *gzip_;
  gzip.next_out = output.data();
  for (gzip.avail_out = output.size(); gzip.avail_out == output.size();) {
    if (gzip.avail_in == 0) {
      gzip.avail_in = next_input().size();
      gzip.next_in = reinterpret_cast<Bytef*>(input_.data());
    }
    if (gzip.avail_in == 0 && gzip.status == Z_STREAM_END) return false;
    if (gzip.status == Z_STREAM_END) inflateReset(&gzip);
    gzip.status = inflate(&gzip, Z_NO_FLUSH);
    if (gzip.status != Z_OK && gzip.status != Z_STREAM_END)
      throw broken_data(name_, input_ended_ ? "truncated" : "damaged");
  }
  bytes.append(reinterpret_cast<const char*>(output.data()), output.size() - gzip.avail_out);
  return true;
}

std::string_view Decompressor::next_input() {
  if (std::exchange(gave_start_, true)) {
    input_.clear();
    if (!input_ended_) read_(input_);
    input_ended_ = input_.empty();
  }
  return input_;
}

void Decompressor::refuse() const {
  if (failure_) std::rethrow_exception(failure_);
  const char* cause = archive_error_string(archive_.get());
  const std::string detail = cause != nullptr ? std::string(" (") + cause + ")" : "";
  throw broken_data(name_, "truncated or damaged" + detail);
}

}  // namespace onmt
