#include "onmt/formats/zip_edit.h"

#include <fmt/format.h>
#include <zlib.h>
#include "onmt/formats/bytes.h"

namespace onmt {
namespace {

constexpr std::uint16_t kDeflated = 8;

z_stream stream_between(std::string_view input, std::string& output) {
  return {.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data())),
          .avail_in = static_cast<uInt>(input.size()),
          .next_out = reinterpret_cast<Bytef*>(output.data()),
          .avail_out = static_cast<uInt>(output.size())};
}

std::string deflated(std::string_view bytes) {
  constexpr int kUsualMemory = 8;
  std::string packed(compressBound(bytes.size()), '\0');
  z_stream stream = stream_between(bytes, packed);
  deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, kUsualMemory,
               Z_DEFAULT_STRATEGY);
  const int status = deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) throw std::bad_alloc();
  packed.resize(stream.total_out);
  return packed;
}

}  // namespace

std::string unpacked(const ZipEntry& entry) {
  if (entry.is_encrypted || (entry.method != 0 && entry.method != kDeflated))
    throw InputError(
        "it is encrypted, or packed in an unusual way; save it again without a password");
  std::string bytes = entry.method == 0 ? std::string(entry.bytes) : std::string(entry.size, '\0');
  if (entry.method == kDeflated) {
    z_stream stream = stream_between(entry.bytes, bytes);
    inflateInit2(&stream, -MAX_WBITS);
    inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
  }
  if (crc32_of(bytes) != entry.crc)
    throw InputError("the zip archive is damaged: a checksum is wrong");
  return bytes;
}

std::string with_entries_replaced(
    std::string_view archive, const std::map<std::string, std::string, std::less<>>& replacements) {
  constexpr std::uint64_t kVersion = 20;
  constexpr std::uint64_t kUtf8Names = 1 << 11;
  const std::vector<ZipEntry> entries = zip_entries(archive);
  std::string result;
  std::string directory;
  for (ZipEntry entry : entries) {
    std::string packed;
    if (const auto found = replacements.find(entry.name); found != replacements.end()) {
      packed = entry.method == 0 ? found->second : deflated(found->second);
      entry = {entry.name, packed, crc32_of(found->second), found->second.size(), entry.method};
    }
    const std::string fields =
        le16({kVersion, kUtf8Names, entry.method, /*time=*/0, kFirstZipDay}) +
        le32({entry.crc, entry.bytes.size(), entry.size}) + le16({entry.name.size(), /*extra=*/0});
    // The zeros are for a comment, a disk number and the file's attributes.
    directory
        .append("PK\1\2" + le16({kVersion}) + fields + le16({0, 0, 0}) + le32({0, result.size()}))
        .append(entry.name);
    result.append("PK\3\4" + fields).append(entry.name).append(entry.bytes);
  }
  return result + directory + "PK\5\6" + le16({0, 0, entries.size(), entries.size()}) +
         le32({directory.size(), result.size()}) + le16({0});
}

}  // namespace onmt
