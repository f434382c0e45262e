#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace onmt {

struct ExplainBusError;

// A regular file, readable in place. Its bytes stay at one address, even if this object is moved.
class MappedFile {
 public:
  explicit MappedFile(std::string path);
  ~MappedFile();
  MappedFile(MappedFile&& other) noexcept;
  MappedFile& operator=(MappedFile&& other) noexcept;

  const std::string& path() const { return path_; }
  std::string_view bytes() const { return bytes_; }

  // Stops a part of bytes() from counting as resident memory. It can still be read. Throws
  // InputError if the file has been written since it was opened, as what was read is then a
  // mixture.
  void release(std::string_view part) const;

  // Reads it all once, so that a later change of its time alone, as by touch, is known to be
  // harmless.
  void remember_contents() const;

  // Visits a part of bytes() piece by piece, releasing each, so that little is ever resident.
  void stream(std::string_view part, const std::function<void(std::string_view)>& visit) const;

 private:
  void drop_pages(std::string_view part) const;
  std::uint64_t checksum() const;

  std::string path_;
  std::string_view bytes_;
  std::uint64_t inode_ = 0;
  mutable std::int64_t written_at_ = 0;  // In nanoseconds.
  mutable std::optional<std::uint64_t> contents_;
  std::unique_ptr<const ExplainBusError> when_cut_;
};

}  // namespace onmt
