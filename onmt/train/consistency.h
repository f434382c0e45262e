#pragma once

#include "onmt/model/tokens.h"

namespace onmt {

class OptionSet;

enum class ConsistencyMethod { none, rdrop, simcut };

// Each pair goes through the model twice, and the two predictions are drawn together.
struct ConsistencyOptions {
  ConsistencyMethod consistency = ConsistencyMethod::none;
  std::optional<double> consistency_weight;

  void describe(OptionSet& option);

  // Both are nothing without a method.
  std::optional<SecondCopy> second_copy() const;
  std::optional<ops::Consistency> loss() const;
};

}  // namespace onmt
