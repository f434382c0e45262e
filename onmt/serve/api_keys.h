#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include "onmt/base/error.h"
#include "onmt/serve/http.h"
#include "onmt/text/words.h"

namespace onmt {

struct ApiKey {
  // From a line such as "KEY name=shop requests_per_minute=60". Throws InputError.
  static ApiKey parse(std::string_view line);

  std::string secret;
  std::string name;  // Keys of one name share their limits and glossaries; so do those without.
  std::optional<std::int64_t> requests_per_minute;
  std::optional<std::int64_t> characters_per_day;
};

class QuotaSpent : public HttpError {
 public:
  using HttpError::HttpError;
};

// The valid keys, and what each name has used since the server started. Threads can share one.
class ApiKeys {
 public:
  struct Use {
    std::int64_t requests = 0;
    std::int64_t characters = 0;
  };

  // Each key gets the lowest limits that any of its name has.
  void replace(std::vector<ApiKey> keys);
  std::optional<ApiKey> find(std::string_view guess) const;

  // These throw HttpError, and count nothing, if that would be over the key's limit.
  void count_request(const ApiKey& key);
  void count_characters(const ApiKey& key, std::int64_t count);

  std::int64_t characters_today(const ApiKey& key);
  std::map<std::string, Use> totals() const;  // By name.

  // Minutes and days are those of UTC.
  std::function<std::chrono::system_clock::time_point()> now = std::chrono::system_clock::now;

 private:
  struct Window {
    // Starts afresh if its time is over. Returns the seconds that are left of it.
    std::int64_t move_to(std::chrono::system_clock::time_point time, std::chrono::seconds length);

    std::int64_t number = 0;
    std::int64_t used = 0;
  };
  struct Account {
    Use total;
    Window minute;
    Window day;
  };

  mutable std::mutex mutex_;
  std::vector<ApiKey> keys_;
  std::map<std::string, Account> accounts_;
};

}  // namespace onmt
