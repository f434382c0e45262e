#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace onmt {

inline constexpr std::uint16_t kFirstZipDay = 1 << 5 | 1;  // 1 January 1980

struct ZipEntry {
  std::string_view name;
  std::string_view bytes;
  std::uint32_t crc = 0;
  std::uint64_t size = 0;    // Once it is unpacked.
  std::uint16_t method = 0;  // 0 if it is stored, and 8 if it is deflated.
  bool is_encrypted = false;
};

bool is_zip(std::string_view bytes);
std::uint32_t crc32_of(std::string_view bytes);

// The entries of a zip or zip64 archive, where they lie, so that weights need no copy.
std::vector<ZipEntry> zip_entries(std::string_view archive);

// Likewise, but refuses any that is compressed.
std::vector<ZipEntry> stored_zip_entries(std::string_view archive);

}  // namespace onmt
