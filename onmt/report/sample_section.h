#pragma once

#include <span>
#include <string>

#include "onmt/report/run_metrics.h"

namespace onmt {

// A run as the page shows it.
struct ShownRun : RunMetrics {
  std::string css_class;  // Gives its colour.

  // Markup: its name after a patch of its colour.
  std::string label() const;
};

// How each run's translations of the sample lines changed, with the new words marked. Empty if no
// run has any.
std::string sample_section(std::span<const ShownRun> runs);

}  // namespace onmt
