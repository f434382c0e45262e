#include "onmt/train/consistency.h"

#include "onmt/options/option_set.h"

namespace onmt {
namespace {

// The values of R-Drop (Liang et al., 2021) and SimCut (Gao et al., 2022) for translation.
constexpr double kRDropWeight = 5;
constexpr double kSimCutWeight = 3;
constexpr float kSimCutCutoff = 0.05F;

}  // namespace

void ConsistencyOptions::describe(OptionSet& option) {
  using enum ConsistencyMethod;
  option("consistency", consistency,
         one_of<ConsistencyMethod>({{"none", none}, {"rdrop", rdrop}, {"simcut", simcut}}),
         "Run each pair twice and draw the predictions together: under other dropout masks "
         "(rdrop), or with 5% of its tokens left out as well (simcut).");
  option("consistency_weight", consistency_weight, above(0),
         "The papers' alpha. If unset, 5 for rdrop and 3 for simcut.");
}

std::optional<SecondCopy> ConsistencyOptions::second_copy() const {
  if (consistency == ConsistencyMethod::none) return std::nullopt;
  return SecondCopy{.cutoff = consistency == ConsistencyMethod::simcut ? kSimCutCutoff : 0};
}

std::optional<ops::Consistency> ConsistencyOptions::loss() const {
  if (consistency == ConsistencyMethod::none) return std::nullopt;
  if (consistency == ConsistencyMethod::simcut) {
    return {{.forward = static_cast<float>(consistency_weight.value_or(kSimCutWeight))}};
  }
  // Half of the paper's loss, so that gradients keep the size that they have without it.
  const auto each_way = static_cast<float>(consistency_weight.value_or(kRDropWeight) / 4);
  return {{.second_share = 0.5F, .forward = each_way, .reverse = each_way}};
}

}  // namespace onmt
