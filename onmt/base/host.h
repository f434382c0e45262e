#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

// What the host, its control groups and ulimit leave to this process. Each is nothing if there is
// no limit. `root` is the folder that holds /proc and /sys.
namespace onmt::host {

// Bytes of RAM that can still be taken. The page cache counts as free, since it gives way.
std::optional<std::int64_t> free_memory(const std::filesystem::path& root = "/");

// Bytes that can still be mapped under `ulimit -v` and `ulimit -d`, used or not.
std::optional<std::int64_t> free_addresses();

// The cores' worth of time that the control groups allow, rounded up.
std::optional<std::int64_t> core_quota(const std::filesystem::path& root = "/");

}  // namespace onmt::host
