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

void ServerMetrics::count_translated(const std::string& model, const Sided<std::string>& pair,
                                     std::int64_t sentences, std::int64_t tokens) {
  const std::string labels =
      fmt::format("model={:?},source={:?},target={:?}", model, pair.src, pair.tgt);
  const std::scoped_lock lock(mutex_);
  sentences_[labels] += sentences;
  tokens_[labels] += tokens;
}

std::string ServerMetrics::text(int translating, int models_loaded,
                                const std::map<std::string, ApiKeys::Use>& keys) const {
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
  const auto counters = [&](const char* name, const char* help,
                            const std::map<std::string, std::int64_t>& by_labels) {
    declare(name, "counter", help);
    for (const auto& [labels, count] : by_labels)
      text += fmt::format("onmt_{}{{{}}} {}\n", name, labels, count);
  };
  const auto by_key = [&](std::int64_t ApiKeys::Use::* field) {
    std::map<std::string, std::int64_t> counts;
    for (const auto& [name, use] : keys) counts[fmt::format("key={:?}", name)] = use.*field;
    return counts;
  };
  counters("sentences_total", "Sentences translated.", sentences_);
  counters("tokens_total", "Tokens of their translations.", tokens_);
  counters("key_requests_total", "Requests by the name of their key.",
           by_key(&ApiKeys::Use::requests));
  counters("key_characters_total", "Characters sent for translation, likewise.",
           by_key(&ApiKeys::Use::characters));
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
