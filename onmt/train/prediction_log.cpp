#include "onmt/train/prediction_log.h"

#include <fmt/format.h>

#include <algorithm>

#include "onmt/base/atomic_file.h"
#include "onmt/base/random.h"

namespace onmt {

void PredictionLog::add(TranslatedLine prediction) {
  constexpr std::size_t kSamples = 5;
  constexpr std::size_t kLongestSampleBytes = 2000;  // Each validation's record holds them.
  if (prediction.source.size() + prediction.reference.size() <= kLongestSampleBytes) {
    samples_[derive_key(0, prediction.line)] = prediction;
    if (samples_.size() > kSamples) samples_.erase(std::prev(samples_.end()));
  }
  if (!path_.empty()) all_.push_back(std::move(prediction));
}

std::vector<TranslatedLine> PredictionLog::finish() {
  if (!path_.empty()) {
    std::ranges::sort(all_, {}, &TranslatedLine::line);
    AtomicFile file(path_);
    for (const TranslatedLine& each : all_) {
      file.write(fmt::format("LINE: {}\nSOURCE: {}\nREF: {}\nPRED: {}\n\n", each.line, each.source,
                             each.reference, each.translation));
    }
    file.commit();
  }
  std::vector<TranslatedLine> samples;
  samples.reserve(samples_.size());
  for (const auto& [lot, sample] : samples_) samples.push_back(sample);
  return samples;
}

}  // namespace onmt
