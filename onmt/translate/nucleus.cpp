#include "onmt/translate/nucleus.h"

#include <ATen/ATen.h>

#include "onmt/device/transfer.h"

namespace onmt {

std::vector<double> keep_nucleus(ops::BestTokens& sorted, double top_p, double temperature) {
  const at::Tensor odds =
      (sorted.log_probs - sorted.log_probs.narrow(1, 0, 1)).div_(temperature).exp_();
  const at::Tensor below = odds.cumsum(1).lt(odds.sum(1, /*keepdim=*/true) * top_p);
  // One column for the token that crosses top_p, and one in case the host rounds otherwise.
  const std::int64_t columns = std::min(below.sum(1).max().item<std::int64_t>() + 2, odds.size(1));
  sorted = {sorted.log_probs.narrow(1, 0, columns), sorted.ids.narrow(1, 0, columns)};
  return download<double>(odds.slice(1, columns).sum(1));
}

}  // namespace onmt
