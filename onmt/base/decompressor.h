#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct archive;

namespace onmt {

// Undoes gzip, bzip2, xz, zstd or lz4. Files joined with cat are read through.
class Decompressor {
 public:
  // Appends the file's next bytes, or none at its end.
  using Read = std::function<void(std::string&)>;

  // Whether a file that starts so is compressed; nothing if only more bytes can tell. libarchive
  // would read ahead to decide, and so leave a short line on a pipe unanswered.
  static std::optional<bool> is_needed(std::string_view start);

  // `start` has been read already, and `name` stands for the file in messages.
  Decompressor(std::string name, std::string start, Read read);
  ~Decompressor();
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;

  // Appends a bounded number of bytes. False at the end.
  bool read_some(std::string& bytes);

 private:
  struct Gzip;

  bool inflate_some(std::string& bytes);
  std::string_view next_input();
  [[noreturn]] void refuse() const;

  std::string name_;
  std::string input_;
  Read read_;
  bool gave_start_ = false;
  bool input_ended_ = false;
  bool is_empty_ = false;
  std::exception_ptr failure_;  // Of next_input(), which libarchive calls and cannot unwind.
  std::unique_ptr<Gzip> gzip_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

}  // namespace onmt
