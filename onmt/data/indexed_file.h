#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "onmt/base/line_reader.h"
#include "onmt/data/scratch_space.h"

namespace onmt {

// A text file whose lines can be read in any order, by any thread. Memory holds only where each
// block of lines starts, and its checksum. A file that cannot be sought in is first decoded into
// scratch space.
class IndexedFile {
 public:
  using Inspect = std::function<void(const Line&)>;

  // Reads the whole file once, showing each line to `inspect`.
  IndexedFile(const std::string& path, ScratchSpace& scratch, const Inspect& inspect = nullptr);
  IndexedFile(TextSource source, ScratchSpace& scratch, const Inspect& inspect);
  explicit IndexedFile(const std::string& path);

  const std::string& name() const { return name_; }
  std::int64_t size() const { return whole_.lines; }
  std::int64_t index_bytes() const;

  // Of the lines, so a copy in another encoding has the same.
  std::uint64_t fingerprint() const { return whole_.fingerprint; }

  // The blank lines at the end can be forgotten, which gives the file that never had them.
  std::int64_t size_without_blank_end() const { return without_blank_end_.lines; }
  void drop_blank_end() { whole_ = without_blank_end_; }

  // Counted from 0. Nothing for a line of more than kMaxLineBytes. Throws InputError if the text
  // is no longer what it was.
  std::optional<std::string> line(std::int64_t index) const;

 private:
  struct Block {
    std::int64_t first_line = 0;
    std::int64_t offset = 0;
  };
  struct Extent {
    std::int64_t lines = 0;
    std::uint64_t fingerprint = 0;
  };

  void build_index(TextSource source, const std::string& path, ScratchSpace& scratch,
                   const Inspect& inspect);
  std::size_t block_bytes(std::size_t block) const;
  std::string_view read_block(std::size_t block, char* buffer) const;

  std::string name_;
  std::shared_ptr<const Descriptor> file_;  // Null if the file is opened for each read.
  std::vector<Block> blocks_;               // The last one marks the end.
  std::vector<std::uint32_t> checksums_;    // None for a copy, which nobody can edit.
  Extent whole_;
  Extent without_blank_end_;
};

}  // namespace onmt
