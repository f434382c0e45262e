#pragma once

#include "onmt/train/planning.h"

namespace onmt {

// Plans the config's run. If that cannot fit, the InputError lists the settings with which it
// would, least harmful first, each with its planned peak. The config must outlive the planner.
std::unique_ptr<Planner> plan_or_advise(const TrainConfig& config, const ModelSpec& spec,
                                        const ops::Backend& backend, std::int64_t limit,
                                        std::optional<Lengths> longest_validation);

}  // namespace onmt
