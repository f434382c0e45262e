#pragma once

#include <cmath>
#include <map>
#include <span>

#include "onmt/data/batch.h"
#include "onmt/ops/sharded_loss.h"

namespace onmt {

// Sums over some batches: numbers, never tensors.
struct Statistics {
  double loss = 0;  // Smoothed, as OpenNMT-py 3 reports it.
  double plain_loss = 0;
  double correct = 0;
  std::map<std::string, double> terms;  // Of the loss, besides the cross-entropy.
  std::int64_t source_tokens = 0;
  std::int64_t target_tokens = 0;  // End tokens included.
  std::int64_t sentences = 0;
  std::int64_t batches = 0;
  double seconds = 0;

  void count(const Batch& batch) {
    for (const Pair& pair : batch) {
      source_tokens += std::ssize(pair.src);
      target_tokens += std::ssize(pair.tgt) + 1;
    }
    sentences += std::ssize(batch);
    ++batches;
  }

  void add_losses(std::span<const double> columns) {
    loss += columns[ops::Loss::kSmoothed];
    plain_loss += columns[ops::Loss::kPlain];
    correct += columns[ops::Loss::kCorrect];
  }

  Statistics& operator+=(const Statistics& other) {
    add_losses(std::array{other.loss, other.plain_loss, other.correct});
    for (const auto& [name, sum] : other.terms) terms[name] += sum;
    source_tokens += other.source_tokens;
    target_tokens += other.target_tokens;
    sentences += other.sentences;
    batches += other.batches;
    seconds += other.seconds;
    return *this;
  }

  double per_token(double sum) const { return sum / static_cast<double>(target_tokens); }
  double xent() const { return per_token(loss); }
  double ppl() const { return std::exp(std::min(xent(), 100.0)); }
  double accuracy() const { return 100 * per_token(correct); }
};

}  // namespace onmt
