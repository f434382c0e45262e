#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "onmt/base/error.h"
#include "onmt/base/text_source.h"

namespace onmt {

// Hundreds of pages of text: far above any sentence or paragraph.
inline constexpr std::size_t kMaxLineBytes = 1 << 20;

struct Line {
  std::string_view text;    // Without its line end. Lasts until the reader is next used.
  std::int64_t number = 0;  // Counted from 1.
  std::int64_t offset = 0;  // Where `text` starts in the file, if that is plain.
  bool cut = false;         // The line is over the limit, and `text` is only its start.
  bool valid_utf8 = true;
};

// The one way in which text is read. Only LF ends a line, so a lone CR, NEL or U+2028 never shifts
// a corpus. CRLF, a byte-order mark, UTF-16 with its mark, compression and a missing final newline
// all give the clean file's lines. A file whose lines end in CR alone is refused.
class LineReader {
 public:
  // "-" is standard input.
  explicit LineReader(const std::string& path, std::size_t max_line_bytes = kMaxLineBytes);
  explicit LineReader(TextSource source, std::size_t max_line_bytes = kMaxLineBytes);

  // Nothing at the end of the input.
  std::optional<Line> next();

  // Likewise, but holds whatever comes for the other meanwhile. One program may be feeding both
  // pipes, and would stop once either was full.
  std::optional<Line> next_beside(LineReader& other);

  // Whether next() would return without waiting for more input. True at the end.
  bool ready();

  // Whether each line can be read again from the file at its offset. Not so for a pipe, a
  // compressed file or UTF-16.
  bool plain() const { return source_.plain(); }

  // The path, or "standard input".
  const std::string& name() const { return source_.name(); }

  // The line that was last returned.
  Location location() const { return {name(), lines_read_}; }

 private:
  bool has_line();
  bool consume_scanned();  // Says whether an LF was reached.
  void fill();

  TextSource source_;
  std::size_t max_line_bytes_;
  std::string buffer_;
  std::size_t start_ = 0;     // Of the next line in the buffer.
  std::size_t scanned_ = 0;   // The next line has no LF before this place in the buffer.
  std::int64_t offset_ = 0;   // Of the next line in the decoded text.
  bool in_cut_line_ = false;  // The rest of an over-long line is still to be skipped.
  std::int64_t lines_read_ = 0;
};

// All of a small file as LineReader sees it, each line ending in LF. Refuses invalid UTF-8, and a
// file of more than `max_bytes` without reading the rest.
std::string read_text_file(const std::string& path, std::size_t max_bytes);

}  // namespace onmt
