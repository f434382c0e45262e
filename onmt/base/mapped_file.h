#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace onmt {

// A regular file, readable in place. Its bytes stay at one address, even if this object is moved.
class MappedFile {
 public:
  explicit MappedFile(std::string path);
  ~MappedFile();
  MappedFile(MappedFile&& other) noexcept;
  MappedFile& operator=(MappedFile&& other) noexcept;

  const std::string& path() const { return path_; }
  std::string_view bytes() const { return bytes_; }

  // Stops a part of bytes() from counting as resident memory. It can still be read.
  void release(std::string_view part) const;

  // Visits a part of bytes() piece by piece, releasing each, so that little is ever resident.
  void stream(std::string_view part, const std::function<void(std::string_view)>& visit) const;

 private:
  std::string path_;
  std::string_view bytes_;
};

}  // namespace onmt
