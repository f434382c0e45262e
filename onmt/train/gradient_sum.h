#pragma once

#include "onmt/model/parameters.h"
#include "onmt/ranks/ranks.h"

namespace onmt {

// Sums one update's gradients over the ranks. The backward pass finishes them from the end of their
// buffer to its start, so pieces can travel while it still runs. The pieces are the same on every
// rank, whatever its micro-batches are.
class GradientSum {
 public:
  GradientSum(Ranks& ranks, const Parameters& parameters)
      : ranks_(ranks),
        parameters_(parameters),
        unsent_(ranks.size() > 1 ? parameters.flat_gradient().numel() : 0),
        piece_(std::min(unsent_ / kFewestPieces, kLargestPiece)) {}

  void send_from_parameter(std::size_t index) { send_from(parameters_.all()[index].offset); }

  // Sends the rest, with the losses, and waits for all of it.
  void finish(const Tensor& losses) {
    send_from(0);
    ranks_.start_sum(losses);
    ranks_.finish_sums();
  }

 private:
  static constexpr std::int64_t kFewestPieces = 8;
  static constexpr std::int64_t kLargestPiece = 8 << 20;

  void send_from(std::int64_t offset) {
    while (unsent_ > 0) {
      const std::int64_t first = std::max<std::int64_t>(unsent_ - piece_, 0);
      if (first < offset) return;
      ranks_.start_sum(parameters_.flat_gradient().slice(0, first, unsent_));
      unsent_ = first;
    }
  }

  Ranks& ranks_;
  const Parameters& parameters_;
  std::int64_t unsent_;
  std::int64_t piece_;
};

}  // namespace onmt
