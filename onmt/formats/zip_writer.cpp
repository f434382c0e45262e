#include "onmt/formats/zip_writer.h"

#include <zlib.h>

#include "onmt/formats/bytes.h"
#include "onmt/formats/zip.h"

namespace onmt {
namespace {

constexpr std::uint16_t kZip64Version = 45;
constexpr std::uint32_t kSeeZip64 = 0xFFFFFFFF;  // In place of a size or an offset.

std::string extra_field(std::uint16_t tag, const std::string& bytes) {
  return le16({tag, bytes.size()}) + bytes;
}

}  // namespace

// What an entry's own header and its line in the directory have in common.
std::string ZipWriter::shared_fields(const Entry& entry, std::size_t extra_bytes) {
  constexpr std::uint16_t kUtf8Names = 1 << 11;

  return le16({kZip64Version, kUtf8Names, /*method=*/0, /*time=*/0, kFirstZipDay}) +
         le32({entry.crc, kSeeZip64, kSeeZip64}) + le16({entry.name.size(), extra_bytes});
}

void ZipWriter::start(std::string name, std::uint64_t size) {
  if (missing_ > 0) throw std::logic_error(entries_.back().name + " is unfinished");
  const Entry& entry =
      entries_.emplace_back(Entry{std::move(name), size, static_cast<std::uint64_t>(file_.size())});
  const auto header = [&](std::size_t padding) {
    constexpr std::uint16_t kPaddingTag = 'F' | 'B' << 8;  // PyTorch's.
    const std::string extra =
        extra_field(1, le64({size, size})) + extra_field(kPaddingTag, std::string(padding, '\0'));
    return "PK\3\4" + shared_fields(entry, extra.size()) + entry.name + extra;
  };
  constexpr std::size_t kAlignment = 64;
  file_.write(header(kAlignment - (entry.offset + header(0).size()) % kAlignment));
  missing_ = size;
}

void ZipWriter::append(std::string_view bytes) {
  if (bytes.empty()) return;
  Entry& entry = entries_.back();
  if (bytes.size() > missing_) throw std::logic_error(entry.name + " is longer than declared");
  entry.crc = crc32_z(entry.crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  file_.write(bytes);
  missing_ -= bytes.size();
  constexpr std::int64_t kCrcOffset = 14;
  if (missing_ == 0)
    file_.overwrite(static_cast<std::int64_t>(entry.offset) + kCrcOffset, le32({entry.crc}));
}

void ZipWriter::add(std::string name, std::string_view bytes) {
  start(std::move(name), bytes.size());
  append(bytes);
}

void ZipWriter::commit() {
  if (missing_ > 0) throw std::logic_error(entries_.back().name + " is unfinished");
  const std::uint64_t directory = file_.size();
  for (const Entry& entry : entries_) {
    const std::string extra = extra_field(1, le64({entry.size, entry.size, entry.offset}));
    // The zeros are for a comment, a disk number and the file's attributes.
    file_.write("PK\1\2" + le16({kZip64Version}) + shared_fields(entry, extra.size()) +
                le16({0, 0, 0}) + le32({0, kSeeZip64}) + entry.name + extra);
  }
  const std::uint64_t end = file_.size();
  constexpr std::uint64_t kRestOfRecord = 44;
  file_.write("PK\6\6" + le64({kRestOfRecord}) + le16({kZip64Version, kZip64Version}) +
              le32({0, 0}) + le64({entries_.size(), entries_.size(), end - directory, directory}));
  file_.write("PK\6\7" + le32({0}) + le64({end}) + le32({/*disks=*/1}));
  file_.write("PK\5\6" + le16({0, 0, 0xFFFF, 0xFFFF}) + le32({kSeeZip64, kSeeZip64}) + le16({0}));
  file_.commit();
}

}  // namespace onmt
