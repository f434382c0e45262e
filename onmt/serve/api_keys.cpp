#include "onmt/serve/api_keys.h"

#include <fmt/format.h>
#include <span>
#include <utility>
#include "onmt/options/scalar.h"
#include "onmt/text/regex.h"

namespace onmt {

// No message quotes the line, which holds a secret.
ApiKey ApiKey::parse(std::string_view line) {
  static const Regex kSetting(R"(^([a-z_]+)=([A-Za-z0-9_.@-]{1,64})$)");
  const Tokens words = split_words(line);
  ApiKey key{words.at(0)};
  for (const std::string& word : std::span(words).subspan(1)) {
    const std::vector<TextRange> parts = kSetting.find(word);
    const std::string_view name = parts.empty() ? "" : parts[1].of(word);
    const std::string value(parts.empty() ? "" : parts[2].of(word));
    std::int64_t limit = 0;
    if (name == "name") {
      key.name = value;
    } else if ((name == "requests_per_minute" || name == "characters_per_day") &&
               scalar::parse(value, limit) && limit > 0) {
      (name == "requests_per_minute" ? key.requests_per_minute : key.characters_per_day) = limit;
    } else {
      throw InputError(
          "after a key may come name=WORD, requests_per_minute=NUMBER and "
          "characters_per_day=NUMBER");
    }
  }
  if (key.name.empty() && (key.requests_per_minute || key.characters_per_day))
    throw InputError("a key with a limit needs a name, as in name=shop");
  return key;
}

void ApiKeys::replace(std::vector<ApiKey> keys) {
  for (const auto limit : {&ApiKey::requests_per_minute, &ApiKey::characters_per_day}) {
    std::map<std::string, std::int64_t> lowest;
    for (const ApiKey& key : keys) {
      if (const auto own = key.*limit)
        lowest[key.name] = std::min(*own, lowest.try_emplace(key.name, *own).first->second);
    }
    for (ApiKey& key : keys) {
      if (lowest.contains(key.name)) key.*limit = lowest[key.name];
    }
  }
  const std::scoped_lock lock(mutex_);
  keys_ = std::move(keys);
}

// The time depends on the guess's length alone, and so tells nothing of a key.
std::optional<ApiKey> ApiKeys::find(std::string_view guess) const {
  const std::scoped_lock lock(mutex_);
  std::optional<ApiKey> found;
  for (const ApiKey& key : keys_) {
    volatile std::size_t difference = guess.size() ^ key.secret.size();
    for (std::size_t index = 0; index < guess.size(); ++index)
      difference = difference |
                   static_cast<unsigned char>(guess[index] ^ key.secret[index % key.secret.size()]);
    if (difference == 0) found = key;
  }
  return found;
}

std::int64_t ApiKeys::Window::move_to(std::chrono::system_clock::time_point time,
                                      std::chrono::seconds length) {
  const auto since = std::chrono::floor<std::chrono::seconds>(time.time_since_epoch());
  if (std::exchange(number, since / length) != since / length) used = 0;
  return (length - since % length).count();
}

void ApiKeys::count_request(const ApiKey& key) {
  const std::scoped_lock lock(mutex_);
  Account& account = accounts_[key.name];
  const std::int64_t left = account.minute.move_to(now(), std::chrono::minutes(1));
  if (key.requests_per_minute && account.minute.used >= *key.requests_per_minute)
    throw HttpError(
        429, fmt::format("this key may make {} requests a minute", *key.requests_per_minute), left);
  ++account.minute.used;
  ++account.total.requests;
}

void ApiKeys::count_characters(const ApiKey& key, std::int64_t count) {
  const std::scoped_lock lock(mutex_);
  Account& account = accounts_[key.name];
  const std::int64_t left = account.day.move_to(now(), std::chrono::days(1));
  if (key.characters_per_day && account.day.used + count > *key.characters_per_day) {
    throw QuotaSpent(429,
                     fmt::format("this key may translate {} characters a day, and has used {}",
                                 *key.characters_per_day, account.day.used),
                     left);
  }
  account.day.used += count;
  account.total.characters += count;
}

std::int64_t ApiKeys::characters_today(const ApiKey& key) {
  const std::scoped_lock lock(mutex_);
  Window& day = accounts_[key.name].day;
  day.move_to(now(), std::chrono::days(1));
  return day.used;
}

std::map<std::string, ApiKeys::Use> ApiKeys::totals() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, Use> totals;
  for (const auto& [name, account] : accounts_) totals[name] = account.total;
  return totals;
}

}  // namespace onmt
