#pragma once

#include <chrono>
#include <deque>
#include <mutex>

#include "onmt/serve/http.h"

namespace onmt {

// Translated files, kept in memory for a while under names that nobody can guess. Threads can share
// one.
class Downloads {
 public:
  // Returns its name in the URL. Throws HttpError if there is no room.
  std::string add(const std::string& file_name, std::string bytes);

  // Throws HttpError if there is none, or no longer.
  HttpReply get(const std::string& name);

 private:
  struct File {
    std::string name;
    std::string disposition;
    std::string bytes;
    std::chrono::steady_clock::time_point expiry;
  };

  void drop_expired();

  std::mutex mutex_;
  std::deque<File> files_;  // The oldest first.
};

}  // namespace onmt
