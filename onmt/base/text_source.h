#pragma once

#include <memory>
#include <string>

#include "onmt/base/descriptor.h"
#include "onmt/base/encoding.h"

namespace onmt {

class Decompressor;

// The path, or "standard input" for "-".
std::string input_name(const std::string& path);

// Does not wait for a named pipe's writer, who may be waiting for us to open another.
Descriptor open_input(const std::string& path);

// The bytes of a text file with compression, UTF-16 and the byte-order mark undone, each known by
// the content alone. LineReader cuts them into lines.
class TextSource {
 public:
  // "-" is standard input.
  explicit TextSource(const std::string& path);
  // Reads on from where `file` stands, as if it were a pipe.
  TextSource(Descriptor file, std::string name);
  ~TextSource();
  TextSource(TextSource&&) noexcept;
  TextSource& operator=(TextSource&&) noexcept;

  // Appends a bounded amount of text, perhaps none, and waits for input at most once unless that is
  // compressed.
  void read_some(std::string& text);

  bool ended() const { return ended_; }
  bool would_block() const;

  // Waits until this or the other has input, and returns whether this has.
  bool wait_beside(const TextSource& other) const;

  const std::string& name() const { return name_; }

  // These two are known once some text has been read.
  bool plain() const;
  std::size_t mark_size() const { return mark_size_; }

  bool regular_file() const { return regular_file_; }

  bool takes_zip = false;  // Its bytes then come as they are, and are not refused.

 private:
  void detect_compression();
  void detect_encoding();

  std::string name_;
  Descriptor file_;
  bool regular_file_ = false;
  bool ended_ = false;
  bool knows_compression_ = false;
  bool knows_encoding_ = false;
  std::optional<StreamDecoder> decoder_;  // UTF-8 needs none.
  std::size_t mark_size_ = 0;
  std::unique_ptr<Decompressor> decompressor_;
  std::string encoded_;  // Decompressed, not yet decoded.
};

}  // namespace onmt
