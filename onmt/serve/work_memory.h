#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "onmt/text/words.h"

// What requests take beside the models' own memory: their sentences, tags, terms and replies.
namespace onmt {

inline constexpr std::size_t kTextBytesAtOnce = 128 << 10;
inline constexpr std::size_t kLongestPassageBytes = 256 << 10;

// An upper bound, from the texts alone. Throws HttpError if they have too many lines and tags.
std::size_t work_bytes(const Tokens& texts, std::string_view format, std::size_t glossary_bytes,
                       int n_best);

// Requests wait here until their work fits.
class WorkMemory {
 public:
  explicit WorkMemory(std::size_t bytes) : all_bytes_(bytes), free_bytes_(bytes) {}

  std::size_t size() const { return all_bytes_; }

  // The bytes are given back when the result goes. `while_waiting` may throw.
  std::shared_ptr<void> take(std::size_t bytes, const std::function<void()>& while_waiting);

 private:
  const std::size_t all_bytes_;
  std::mutex mutex_;
  std::condition_variable has_more_;
  std::size_t free_bytes_;
};

}  // namespace onmt
