#include "onmt/base/host.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace onmt::host {
namespace {

namespace fs = std::filesystem;

// The number after `label` in a file of the system's, or its first number if the label is empty.
std::optional<std::int64_t> number_in(const fs::path& path, std::string_view label = {}) {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) {
  }
  std::int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

void lower(std::optional<std::int64_t>& bound, std::int64_t value) {
  bound = std::max<std::int64_t>(std::min(bound.value_or(value), value), 0);
}

bool lists(const std::string& commas, const std::string& name) {
  return ("," + commas + ",").find("," + name + ",") != std::string::npos;
}

// Our group in a controller's hierarchy. Version 2 has one hierarchy, whose controller is "".
std::optional<fs::path> own_group(const fs::path& root, const std::string& controller) {
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(file, id, ':') &&
                                           std::getline(file, controllers, ':') &&
                                           std::getline(file, group);) {
    if (lists(controllers, controller)) return group;
  }
  return std::nullopt;
}

// The folders of our group and of those above it, in both versions. A limit on any one binds us.
std::vector<fs::path> group_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // As in: 40 36 0:36 /top /sys/fs/cgroup/memory rw shared:9 - cgroup cgroup rw,memory
    std::istringstream fields(line);
    std::string skipped, top, place, type, options;
    fields >> skipped >> skipped >> skipped >> top >> place;
    while (fields >> skipped && skipped != "-") {
    }
    fields >> type >> skipped >> options;
    if (type != "cgroup2" && (type != "cgroup" || !lists(options, controller))) continue;

    folders.push_back(root / fs::path(place).relative_path());
    const auto group = own_group(root, type == "cgroup2" ? "" : controller);
    for (const fs::path& part : group.value_or(top).lexically_relative(top)) {
      if (part == "..") break;  // A container may see only a part of the hierarchy.
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

}  // namespace

std::optional<std::int64_t> free_memory(const fs::path& root) {
  std::optional<std::int64_t> free;
  if (const auto kilobytes = number_in(root / "proc/meminfo", "MemAvailable:"))
    free = *kilobytes << 10;
  for (const fs::path& group : group_folders(root, "memory")) {
    const auto held = [&](std::string_view kind) {
      return number_in(group / "memory.stat", kind).value_or(0);
    };
    // Past memory.high a process is not killed, but slowed to a crawl.
    for (const char* name : {"memory.max", "memory.high"}) {
      if (const auto limit = number_in(group / name))
        lower(free, *limit - held("anon") - held("shmem"));
    }
    if (const auto limit = number_in(group / "memory.limit_in_bytes"))
      lower(free, *limit - held("total_rss") - held("total_shmem"));
  }
  return free;
}

std::optional<std::int64_t> free_addresses() {
  std::optional<std::int64_t> free;
  for (const auto& [resource, label] :
       {std::pair{RLIMIT_AS, "VmSize:"}, {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    const std::int64_t kilobytes = number_in("/proc/self/status", label).value_or(0);
    lower(free, static_cast<std::int64_t>(limit.rlim_cur) - (kilobytes << 10));
  }
  return free;
}

std::optional<std::int64_t> core_quota(const fs::path& root) {
  std::optional<std::int64_t> cores;
  for (const fs::path& group : group_folders(root, "cpu")) {
    std::int64_t quota = number_in(group / "cpu.cfs_quota_us").value_or(0);
    std::int64_t period = number_in(group / "cpu.cfs_period_us").value_or(0);
    std::ifstream(group / "cpu.max") >> quota >> period;
    if (quota > 0 && period > 0) lower(cores, (quota + period - 1) / period);
  }
  return cores;
}

}  // namespace onmt::host
