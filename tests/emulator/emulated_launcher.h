#pragma once

#include <vector>

#include "onmt/ops/cuda/launcher.h"

namespace onmt::testing {

// Runs the very source of our GPU kernels on host memory. It checks their numbers, not their speed.
class EmulatedLauncher : public ops::Launcher {
 public:
  void launch(const std::string& kernel, const ops::LaunchGrid& grid,
              const void* arguments) const override;

  // Every kernel that the product can launch.
  static std::vector<std::string> kernels();
};

}  // namespace onmt::testing
