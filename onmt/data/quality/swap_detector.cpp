#include "onmt/data/quality/swap_detector.h"

#include <cmath>

namespace onmt {
namespace {

constexpr int kRunHashBits = 18;
constexpr std::size_t kRunHashes = std::size_t{1} << kRunHashBits;

// The start of a line is enough to tell its language.
std::string_view telling_part(std::string_view line) { return line.substr(0, 256); }

template <class Use>
void for_each_run(std::string_view line, const Use& use) {
  std::uint32_t run = 0;
  for (const char byte : telling_part(line)) {
    run = run << 8 | static_cast<unsigned char>(byte);
    use(run * kGoldenGamma >> (64 - kRunHashBits));
  }
}

}  // namespace

// Swapped pairs blur the first round. Each later one reads the right way round those it can tell.
SwapDetector::SwapDetector(const CorpusSample& sample) : log_odds_(kRunHashes) {
  for (int round = 0; round < 3; ++round) learn(sample);
}

void SwapDetector::learn(const CorpusSample& sample) {
  constexpr float kSmoothing = 2;
  Sided<std::vector<float>> counts{std::vector<float>(kRunHashes), std::vector<float>(kRunHashes)};
  Sided<double> totals{1, 1};
  for (const MeasuredPair& pair : sample.pairs) {
    if (pair.is_copy()) continue;
    Sided<std::string_view> text{pair.text.src, pair.text.tgt};
    if (leaning(text.src) < leaning(text.tgt)) std::swap(text.src, text.tgt);
    for (const Side side : kSides) {
      for_each_run(text[side], [&](std::size_t hash) { ++counts[side][hash]; });
      totals[side] += std::ssize(telling_part(text[side]));
    }
  }
  const auto balance = static_cast<float>(std::sqrt(totals.tgt / totals.src));
  for (std::size_t hash = 0; hash < kRunHashes; ++hash) {
    log_odds_[hash] = std::log((counts.src[hash] * balance + kSmoothing) /
                               (counts.tgt[hash] / balance + kSmoothing));
  }
}

double SwapDetector::leaning(std::string_view line) const {
  constexpr double kDoubt = 10;  // So many neutral runs keep a word or two from deciding.
  float sum = 0;
  for_each_run(line, [&](std::size_t hash) { sum += log_odds_[hash]; });
  return sum / (std::ssize(telling_part(line)) + kDoubt);
}

bool SwapDetector::is_swapped(const Sided<std::string>& text) const {
  constexpr double kClearLeaning = 0.5;
  return leaning(text.src) < -kClearLeaning && leaning(text.tgt) > kClearLeaning;
}

}  // namespace onmt
