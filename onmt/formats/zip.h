#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace onmt {

struct ZipEntry {
  std::string_view name;
  std::string_view bytes;
  std::uint32_t crc = 0;
};

bool is_zip(std::string_view bytes);

// The entries of an uncompressed zip or zip64 archive, where they lie, so that weights need no
// copy.
std::vector<ZipEntry> stored_zip_entries(std::string_view archive);

}  // namespace onmt
