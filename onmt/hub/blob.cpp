#include "onmt/hub/blob.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <boost/hash2/sha1.hpp>
#include <boost/hash2/sha2.hpp>
#include <fstream>
#include <thread>
#include "onmt/base/descriptor.h"
#include "onmt/base/error.h"
#include "onmt/base/log.h"
#include "onmt/base/mapped_file.h"
#include "onmt/base/progress.h"
#include "onmt/base/units.h"

namespace onmt {
namespace {

template <class Hash>
std::string hash_of(const std::string& start, const std::string& path) {
  Hash hash;
  hash.update(start.data(), start.size());
  const MappedFile file(path);
  file.stream(file.bytes(),
              [&](std::string_view piece) { hash.update(piece.data(), piece.size()); });
  return boost::hash2::to_string(hash.result());
}

// Some mirrors have tags that are no hashes, and then only the size tells.
bool is_intact(const Blob& blob, const std::string& path) {
  constexpr std::size_t kSha256Digits = 64;
  constexpr std::size_t kSha1Digits = 40;
  if (std::cmp_not_equal(std::filesystem::file_size(path), blob.size)) return false;
  if (blob.etag.size() == kSha256Digits)
    return hash_of<boost::hash2::sha2_256>("", path) == blob.etag;
  return blob.etag.size() != kSha1Digits ||
         hash_of<boost::hash2::sha1_160>(fmt::format("blob {}", blob.size) + '\0', path) ==
             blob.etag;
}

void complete(const Blob& blob, const std::string& path) {
  constexpr int kMostTries = 4;  // In a row, that bring nothing.
  constexpr int kMegabyteBits = 20;
  std::ofstream file(path, std::ios::binary | std::ios::app);
  WebRequest request = blob.request;
  auto size = static_cast<std::int64_t>(file ? std::filesystem::file_size(path) : 0);
  Progress progress(blob.name, "MB", blob.size >> kMegabyteBits, size >> kMegabyteBits);
  const auto require_room = [&] {
    if (!file)
      throw InputError({path},
                       "cannot write this file; is the disk full? HF_HOME can name another folder");
  };
  std::int64_t furthest = size;
  for (int tries = 1; require_room(), size < blob.size; ++tries) {
    request.first_byte = size;
    const WebReply reply = fetch(request, [&](std::string_view bytes) {
      file << bytes;
      require_room();
      progress.advance(((size + std::ssize(bytes)) >> kMegabyteBits) - (size >> kMegabyteBits));
      size += std::ssize(bytes);
      if (size > blob.size) throw InputError({blob.name}, "the hub sends more than it announced");
    });
    file.flush();
    if (size > std::exchange(furthest, std::max(furthest, size))) tries = 0;
    if (reply.lacks_ranges) std::filesystem::resize_file(path, size = 0);
    if (tries == kMostTries) {
      throw InputError(
          {blob.name},
          fmt::format("the download broke off after {} of {}: {}. The next try goes on from there",
                      format_bytes(size), format_bytes(blob.size), reply.failure));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(250 * tries * tries));
  }
}

}  // namespace

void download(const Blob& blob, const std::filesystem::path& path) {
  const std::string unfinished = path.string() + ".incomplete";
  if (blob.size > 1 << 20)
    log::info("{} {} ({})", std::filesystem::exists(unfinished) ? "Going on with" : "Downloading",
              blob.name, format_bytes(blob.size));
  // What was there may be what is wrong, so it gets a second try.
  for (int attempt = 0; attempt < 2; ++attempt) {
    complete(blob, unfinished);
    if (is_intact(blob, unfinished)) {
      fsync(Descriptor(open(unfinished.c_str(), O_RDONLY | O_CLOEXEC)).get());
      return std::filesystem::rename(unfinished, path);
    }
    std::filesystem::remove(unfinished);
  }
  throw InputError({blob.name}, "it was downloaded twice, and each time its checksum was wrong");
}

}  // namespace onmt
