#pragma once

#include <string>
#include <vector>

#include "onmt/options/option_set.h"

namespace onmt {

struct RankOptions {
  int world_size = 1;
  std::vector<int> gpu_ranks;
  std::string master_ip;
  int master_port = 10000;
  double timeout = 1800;

  void describe(OptionSet& option);
};

// Where this process stands among those that train together.
struct Placement {
  enum class Launcher { none, mpirun, srun, environment };

  Launcher launcher = Launcher::none;
  int rank = 0;
  int size = 1;
  int local_rank = 0;  // Among those on this host.
  int local_size = 1;
  std::string host;  // Where the ranks meet.
  int port = 0;      // 0 lets the first rank pick one.

  // What mpirun, srun, torchrun or another of our ranks has told this process, if anything.
  static Placement from_launcher();

  // Adds what the config says. Without a launcher, this process becomes the first of gpu_ranks.
  Placement with(const RankOptions& options) const;

  // What tells a process that we start of its place.
  std::vector<std::string> as_environment() const;
};

}  // namespace onmt
