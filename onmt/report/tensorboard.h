#pragma once

#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>

namespace onmt {

// Writes scalars to a new TensorBoard event file. Each is flushed, so a run can be watched live.
class TensorBoardWriter {
 public:
  // Makes the folder if need be.
  explicit TensorBoardWriter(const std::string& folder);

  // A failed write is logged once and does not stop training.
  void add_scalar(std::string_view tag, double value, std::int64_t step);

  const std::string& path() const { return path_; }

 private:
  void write_event(const std::string& fields);

  std::string path_;
  std::ofstream file_;
};

}  // namespace onmt
