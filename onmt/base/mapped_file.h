#pragma once

#include <cstdint>
#include <functional>
#include <memory>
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

  // Visits a part of bytes() piece by piece, releasing each, so that little is ever resident.
  void stream(std::string_view part, const std::function<void(std::string_view)>& visit) const;

 private:
  std::string path_;
  std::string_view bytes_;
  std::uint64_t inode_ = 0;
  std::int64_t written_at_ = 0;  // In nanoseconds.
  std::unique_ptr<const ExplainBusError> when_cut_;
};

}  // namespace onmt
