#include "onmt/ranks/placement.h"

#include <fmt/format.h>

#include <cstdlib>

#include "onmt/base/error.h"

namespace onmt {
namespace {

std::string text_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

// Its leading number: Slurm writes four tasks on each of two hosts as 4(x2).
int number_variable(const char* name, int otherwise) {
  const std::string text = text_variable(name);
  return text.empty() ? otherwise : static_cast<int>(std::strtol(text.c_str(), nullptr, 10));
}

}  // namespace

void RankOptions::describe(OptionSet& option) {
  option.section("Ranks");
  option("world_size", world_size, at_least(1), "Ranks, each of which adds accum_count batches.");
  option("gpu_ranks", gpu_ranks, at_least(0),
         "The ranks on this host, one for each GPU; none is the CPU.");
  option("master_ip", master_ip, "The host of rank 0, if the ranks are on several.").incidental();
  option("master_port", master_port, within(1, 65535), "Where rank 0 listens there.").incidental();
  option("timeout", timeout, above(0), "Seconds that a rank waits for the others.").incidental();
}

Placement Placement::from_launcher() {
  struct Names {
    Launcher launcher;
    const char *size, *rank, *local_size, *local_rank;
  };
  // The innermost first: a Slurm job may run mpirun, and either may run torchrun.
  constexpr Names kLaunchers[] = {
      {Launcher::environment, "WORLD_SIZE", "RANK", "LOCAL_WORLD_SIZE", "LOCAL_RANK"},
      {Launcher::mpirun, "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK",
       "OMPI_COMM_WORLD_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
      {Launcher::mpirun, "PMI_SIZE", "PMI_RANK", "MPI_LOCALNRANKS", "MPI_LOCALRANKID"},
      {Launcher::srun, "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_TASKS_PER_NODE",
       "SLURM_LOCALID"}};
  for (const Names& names : kLaunchers) {
    const int size = number_variable(names.size, 1);
    if (size <= 1 || text_variable(names.local_rank).empty()) continue;
    Placement place{names.launcher,
                    number_variable(names.rank, -1),
                    size,
                    number_variable(names.local_rank, 0),
                    std::max(number_variable(names.local_size, 1), 1),
                    text_variable("MASTER_ADDR"),
                    number_variable("MASTER_PORT", 0)};
    if (place.rank < 0 || place.rank >= size) {
      throw InputError(
          fmt::format("{} is {}, so {} must be set, and lower", names.size, size, names.rank));
    }
    return place;
  }
  return {};
}

Placement Placement::with(const RankOptions& options) const {
  Placement place = *this;
  if (launcher == Launcher::none) {
    place.size = place.local_size = std::max<int>(std::ssize(options.gpu_ranks), 1);
    const bool spans_hosts =
        !options.master_ip.empty() && !options.gpu_ranks.empty() && place.size < options.world_size;
    if (spans_hosts)
      std::tie(place.rank, place.size) = std::pair(options.gpu_ranks[0], options.world_size);
  }
  if (options.world_size % place.size != 0) {
    throw InputError(fmt::format("{} ranks cannot share the batches of world_size: {} equally",
                                 place.size, options.world_size));
  }
  const bool is_one_host = place.local_size == place.size;
  if (place.host.empty()) place.host = is_one_host ? "127.0.0.1" : options.master_ip;
  if (place.host.empty()) place.host = text_variable("SLURM_LAUNCH_NODE_IPADDR");
  const bool picks_port = launcher == Launcher::none && is_one_host;
  if (place.port == 0 && !picks_port) place.port = options.master_port;
  return place;
}

std::vector<std::string> Placement::as_environment() const {
  return {fmt::format("WORLD_SIZE={}", size),
          fmt::format("RANK={}", rank),
          fmt::format("LOCAL_WORLD_SIZE={}", local_size),
          fmt::format("LOCAL_RANK={}", local_rank),
          fmt::format("MASTER_ADDR={}", host),
          fmt::format("MASTER_PORT={}", port)};
}

}  // namespace onmt
