#include "onmt/formats/zip.h"

#include <algorithm>

#include <zlib.h>
#include "onmt/formats/bytes.h"

namespace onmt {
namespace {

using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryEntry = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kEnd64 = "PK\6\6";
constexpr std::string_view kEnd64Locator = "PK\6\7";

void expect(ByteCursor& cursor, std::string_view signature) {
  if (cursor.take(signature.size()) != signature) throw InputError("the zip archive is damaged");
}

ByteCursor record_at(std::string_view archive, u64 offset, std::string_view signature) {
  ByteCursor cursor(archive);
  expect(cursor.skip(offset), signature);
  return cursor;
}

struct Directory {
  u64 entries;
  u64 offset;
};

Directory find_directory(std::string_view archive) {
  constexpr std::size_t kEndBytes = 22;
  constexpr std::size_t kLocatorBytes = 20;
  constexpr std::size_t kLongestComment = 0xFFFF;
  const std::size_t tail = archive.size() - std::min(archive.size(), kEndBytes + kLongestComment);
  const std::size_t in_tail = archive.substr(tail).rfind(kEnd);
  if (in_tail == std::string_view::npos || tail + in_tail + kEndBytes > archive.size()) {
    throw InputError("the file is truncated");
  }
  const std::size_t end = tail + in_tail;

  if (end >= kLocatorBytes && archive.substr(end - kLocatorBytes).starts_with(kEnd64Locator)) {
    const auto offset = record_at(archive, end - kLocatorBytes, kEnd64Locator).skip(4).read<u64>();
    ByteCursor record = record_at(archive, offset, kEnd64);
    return {.entries = record.skip(28).read<u64>(), .offset = record.skip(8).read<u64>()};
  }
  ByteCursor record = record_at(archive, end, kEnd);
  return {.entries = record.skip(6).read<u16>(), .offset = record.skip(4).read<u32>()};
}

// Holds, in order, each size and offset that did not fit in 32 bits.
std::string_view zip64_field(std::string_view extra_fields) {
  constexpr u16 kZip64Tag = 1;
  for (ByteCursor cursor(extra_fields); !cursor.rest().empty();) {
    const auto tag = cursor.read<u16>();
    const std::string_view field = cursor.take(cursor.read<u16>());
    if (tag == kZip64Tag) return field;
  }
  return {};
}

ZipEntry read_entry(ByteCursor& directory, std::string_view archive) {
  expect(directory, kDirectoryEntry);
  const auto flags = directory.skip(4).read<u16>();
  const auto method = directory.read<u16>();
  const auto crc = directory.skip(4).read<u32>();
  u64 stored_size = directory.read<u32>();
  u64 size = directory.read<u32>();
  const auto name_size = directory.read<u16>();
  const auto extra_size = directory.read<u16>();
  const auto comment_size = directory.read<u16>();
  u64 offset = directory.skip(8).read<u32>();
  const std::string_view name = directory.take(name_size);
  ByteCursor wide(zip64_field(directory.take(extra_size)));
  directory.skip(comment_size);
  for (u64* number : {&size, &stored_size, &offset}) {
    if (*number == 0xFFFFFFFF) *number = wide.read<u64>();
  }

  ByteCursor local = record_at(archive, offset, kLocalHeader);
  const auto local_name_size = local.skip(22).read<u16>();
  const auto local_extra_size = local.read<u16>();
  return {name,
          local.skip(local_name_size).skip(local_extra_size).take(method == 0 ? size : stored_size),
          crc,
          size,
          method,
          (flags & 1) != 0};
}

}  // namespace

std::uint32_t crc32_of(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

bool is_zip(std::string_view bytes) { return bytes.starts_with(kLocalHeader); }

std::vector<ZipEntry> zip_entries(std::string_view archive) {
  const auto [count, offset] = find_directory(archive);
  ByteCursor directory(archive);
  directory.skip(offset);
  std::vector<ZipEntry> entries;
  u64 total = 0;
  for (u64 i = 0; i < count; ++i) {
    entries.push_back(read_entry(directory, archive));
    total += entries.back().bytes.size();
    if (total > archive.size()) throw InputError("the zip archive is damaged: entries overlap");
  }
  return entries;
}

std::vector<ZipEntry> stored_zip_entries(std::string_view archive) {
  std::vector<ZipEntry> entries = zip_entries(archive);
  if (std::ranges::count(entries, 0, &ZipEntry::method) < std::ssize(entries)) {
    throw InputError(
        "this zip archive is compressed, so torch.save did not write it, nor Marian; unzip it");
  }
  return entries;
}

}  // namespace onmt
