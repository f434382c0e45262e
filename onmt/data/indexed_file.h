#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "onmt/base/descriptor.h"
#include "onmt/base/line_reader.h"

namespace onmt {

// A text file whose lines can be read in any order, by any thread. Memory holds only where each
// block of lines starts. A file that cannot be sought in is first decoded into a nameless file
// under TMPDIR, which vanishes with the process.
class IndexedFile {
 public:
  // Reads the whole file once, showing each line to `inspect`.
  explicit IndexedFile(const std::string& path,
                       const std::function<void(const Line&)>& inspect = nullptr);

  const std::string& name() const { return name_; }
  std::int64_t size() const { return blocks_.back().first_line; }
  std::int64_t index_bytes() const { return std::ssize(blocks_) * sizeof(Block); }

  // Of the lines, so a copy in another encoding has the same.
  std::uint64_t fingerprint() const { return fingerprint_; }

  // Counted from 0. Nothing for a line of more than kMaxLineBytes.
  std::optional<std::string> line(std::int64_t index) const;

 private:
  struct Block {
    std::int64_t first_line = 0;
    std::int64_t offset = 0;
  };

  void write_cache(std::string& pending) const;

  std::string name_;
  Descriptor file_;
  std::vector<Block> blocks_;  // The last one marks the end.
  std::uint64_t fingerprint_ = 0;
};

}  // namespace onmt
