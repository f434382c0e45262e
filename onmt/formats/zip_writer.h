#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "onmt/base/atomic_file.h"

namespace onmt {

// Writes an uncompressed zip64 archive atomically, holding none of it. Each entry's bytes are
// aligned, so that PyTorch can map them; libarchive's writer cannot do that. The same input gives
// the same bytes.
class ZipWriter {
 public:
  explicit ZipWriter(const std::string& path) : file_(path) {}

  // An entry's bytes follow its start, in pieces of any size.
  void start(std::string name, std::uint64_t size);
  void append(std::string_view bytes);

  void add(std::string name, std::string_view bytes);

  void commit();

 private:
  struct Entry {
    std::string name;
    std::uint64_t size = 0;
    std::uint64_t offset = 0;  // Of its header.
    std::uint32_t crc = 0;
  };

  static std::string shared_fields(const Entry& entry, std::size_t extra_bytes);

  AtomicFile file_;
  std::vector<Entry> entries_;
  std::uint64_t missing_ = 0;  // Bytes that the last entry still lacks.
};

}  // namespace onmt
