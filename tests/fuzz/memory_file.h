#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "onmt/base/descriptor.h"

namespace onmt::testing {

// Gives a fuzzer's input a path, for parsers that open files, without touching the disk.
class MemoryFile {
 public:
  MemoryFile(const std::uint8_t* data, std::size_t size) : file_(memfd_create("input", 0)) {
    if (write(file_.get(), data, size) != static_cast<ssize_t>(size)) std::abort();
  }

  std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

 private:
  Descriptor file_;
};

}  // namespace onmt::testing
