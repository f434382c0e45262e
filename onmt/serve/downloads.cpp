#include "onmt/serve/downloads.h"

#include <fmt/format.h>

#include <random>

#include "onmt/base/utf8.h"

namespace onmt {
namespace {

// The name is the client's, so each of its bytes but letters and digits is written as %XX.
std::string attachment_header(std::string_view file_name) {
  constexpr std::size_t kLongestName = 200;
  file_name.remove_prefix(file_name.find_last_of("/\\") + 1);
  std::string header = "attachment; filename*=UTF-8''";
  for (const unsigned char c : repair_utf8(cut_utf8(file_name, kLongestName)))
    header += std::isalnum(c) || c == '.' ? std::string(1, c) : fmt::format("%{:02X}", c);
  return header;
}

}  // namespace

void Downloads::drop_expired() {
  const auto now = std::chrono::steady_clock::now();
  while (!files_.empty() && files_.front().expiry < now) files_.pop_front();
}

std::string Downloads::add(const std::string& file_name, std::string bytes) {
  constexpr std::size_t kMostBytes = 32 << 20;
  constexpr std::size_t kMostFiles = 10'000;
  constexpr std::chrono::minutes kLifetime(10);
  std::random_device random;
  std::string name =
      fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());

  const std::scoped_lock lock(mutex_);
  drop_expired();
  std::size_t held = bytes.size();
  for (const File& file : files_) held += file.bytes.size();
  if ((held > kMostBytes && !files_.empty()) || files_.size() >= kMostFiles)
    throw HttpError(503, "too many translated files are waiting; try again in a few minutes");
  files_.push_back({name, attachment_header(file_name), std::move(bytes),
                    std::chrono::steady_clock::now() + kLifetime});
  return name;
}

HttpReply Downloads::get(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  drop_expired();
  const auto file = std::ranges::find(files_, name, &File::name);
  if (file == files_.end()) throw HttpError(404, "there is no such file, or no longer");
  return {
      file->bytes, "application/octet-stream", 200, {{"Content-Disposition", file->disposition}}};
}

}  // namespace onmt
