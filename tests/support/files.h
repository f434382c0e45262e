#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace onmt::testing {

// A fresh folder that is removed with everything in it.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ / name; }

  // Returns the new file's path.
  std::string write(std::string_view name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

std::string file_bytes(const std::string& path);
std::vector<std::string> file_lines(const std::string& path);

// A file of the checkout, such as "tests/fixtures/x".
std::string source_path(std::string_view relative);

// A file under ONMT_TEST_DATA, or nothing if that is not set; the test then skips.
std::optional<std::string> reference_data(std::string_view relative);

}  // namespace onmt::testing
