#include "onmt/serve/metrics.h"

#include <fmt/format.h>

namespace onmt {

void ServerMetrics::count_request(const std::string& route, int status, double seconds) {
  const std::scoped_lock lock(mutex_);
  ++requests_[{route, status}];
  Times& times = times_[route];
  ++times.count;
  times.sum += seconds;
  for (std::size_t bucket = 0; bucket < kBuckets.size(); ++bucket)
    times.within[bucket] += seconds <= kBuckets[bucket] ? 1 : 0;
}

void ServerMetrics::count_translated(std::int64_t sentences, std::int64_t tokens) {
  const std::scoped_lock lock(mutex_);
  sentences_ += sentences;
  tokens_ += tokens;
}

std::string ServerMetrics::text(int translating, int models_loaded) const {
  const std::scoped_lock lock(mutex_);
  std::string text;
  const auto declare = [&](const char* name, const char* type, const char* help) {
    text += fmt::format("# HELP onmt_{0} {2}\n# TYPE onmt_{0} {1}\n", name, type, help);
  };
  const auto single = [&](const char* name, const char* type, const char* help,
                          std::int64_t value) {
    declare(name, type, help);
    text += fmt::format("onmt_{} {}\n", name, value);
  };
  single("sentences_total", "counter", "Sentences translated.", sentences_);
  single("tokens_total", "counter", "Tokens of their translations.", tokens_);
  single("requests_translating", "gauge", "Requests that are being translated.", translating);
  single("models_loaded", "gauge", "Models in memory.", models_loaded);

  declare("requests_total", "counter", "Requests answered.");
  for (const auto& [key, count] : requests_) {
    text += fmt::format("onmt_requests_total{{route=\"{}\",status=\"{}\"}} {}\n", key.first,
                        key.second, count);
  }
  declare("request_seconds", "histogram", "Time to answer a request.");
  for (const auto& [route, times] : times_) {
    const auto add = [&](const char* suffix, const std::string& labels, auto value) {
      text += fmt::format("onmt_request_seconds_{}{{route=\"{}\"{}}} {}\n", suffix, route, labels,
                          value);
    };
    for (std::size_t bucket = 0; bucket < kBuckets.size(); ++bucket)
      add("bucket", fmt::format(",le=\"{}\"", kBuckets[bucket]), times.within[bucket]);
    add("bucket", ",le=\"+Inf\"", times.count);
    add("sum", "", times.sum);
    add("count", "", times.count);
  }
  return text;
}

}  // namespace onmt
