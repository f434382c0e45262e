#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include "onmt/serve/api_keys.h"
#include "onmt/text/sides.h"

namespace onmt {

// What the server has done so far. Threads can share one.
class ServerMetrics {
 public:
  // `route` is the route's own pattern, so no client can add a label.
  void count_request(const std::string& route, int status, double seconds);
  // The names are the server's own, too.
  void count_translated(const std::string& model, const Sided<std::string>& pair,
                        std::int64_t sentences, std::int64_t tokens);

  // In Prometheus's text format.
  std::string text(int translating, int models_loaded,
                   const std::map<std::string, ApiKeys::Use>& keys) const;

 private:
  static constexpr std::array kBuckets{0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0};

  struct Times {
    std::array<std::int64_t, kBuckets.size()> within{};
    std::int64_t count = 0;
    double sum = 0;
  };

  mutable std::mutex mutex_;
  std::map<std::pair<std::string, int>, std::int64_t> requests_;
  std::map<std::string, Times> times_;
  std::map<std::string, std::int64_t> sentences_;  // These two are by their labels.
  std::map<std::string, std::int64_t> tokens_;
};

}  // namespace onmt
