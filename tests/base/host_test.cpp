#include "onmt/base/host.h"

#include <gtest/gtest.h>

#include <map>

#include "onmt/base/atomic_file.h"
#include "tests/support/files.h"

namespace onmt {
namespace {

// A folder with the files that a kernel would show.
class Host : public ::testing::Test {
 protected:
  Host() { show({{"proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n"}}); }

  void show(const std::map<std::string, std::string>& files) const {
    for (const auto& [name, text] : files) write_file(root_ / name, text);
  }

  testing::TempDir root_;
};

TEST_F(Host, WithoutGroupsAllThatIsAvailableIsFree) {
  EXPECT_EQ(host::free_memory(root_.path()), 8000 * 1024);
  EXPECT_EQ(host::core_quota(root_.path()), std::nullopt);
}

TEST_F(Host, TheTightestOfNestedVersion2GroupsBinds) {
  show({{"proc/self/cgroup", "0::/slurm/job_7/step_0/task_0\n"},
        {"proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"},
        {"sys/fs/cgroup/slurm/job_7/memory.max", "5000\n"},
        {"sys/fs/cgroup/slurm/job_7/memory.stat", "anon 1000\nfile 3000\nshmem 200\n"},
        {"sys/fs/cgroup/slurm/job_7/cpu.max", "250000 100000\n"},
        {"sys/fs/cgroup/slurm/job_7/step_0/memory.max", "4500\n"},
        {"sys/fs/cgroup/slurm/job_7/step_0/task_0/memory.max", "max\n"},
        {"sys/fs/cgroup/slurm/job_7/step_0/task_0/cpu.max", "max 100000\n"},
        {"sys/fs/cgroup/slurm/job_8/memory.max", "10\n"}});
  EXPECT_EQ(host::free_memory(root_.path()), 3800);
  EXPECT_EQ(host::core_quota(root_.path()), 3);
  show({{"sys/fs/cgroup/slurm/job_7/step_0/memory.high", "2000\n"}});
  EXPECT_EQ(host::free_memory(root_.path()), 2000);
}

TEST_F(Host, Version1HasAHierarchyForEachController) {
  show({{"proc/self/cgroup", "5:cpuset:/other\n4:memory:/slurm/job_7\n2:cpu,cpuacct:/a\n0::/\n"},
        {"proc/self/mountinfo",
         "37 36 0:33 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
         "40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
         "46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"},
        {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"},
        {"sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes", "6000\n"},
        {"sys/fs/cgroup/memory/slurm/job_7/memory.stat", "rss 1\ntotal_cache 900\ntotal_rss 500\n"},
        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
        {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
        {"sys/fs/cgroup/cpu,cpuacct/a/cpu.cfs_quota_us", "200000\n"},
        {"sys/fs/cgroup/cpu,cpuacct/a/cpu.cfs_period_us", "100000\n"}});
  EXPECT_EQ(host::free_memory(root_.path()), 5500);
  EXPECT_EQ(host::core_quota(root_.path()), 2);
}

TEST_F(Host, AContainerSeesItsOwnGroupAsTheTop) {
  show({{"proc/self/cgroup", "4:memory:/docker/abc\n"},
        {"proc/self/mountinfo",
         "40 36 0:36 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n"},
        {"sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n"}});
  EXPECT_EQ(host::free_memory(root_.path()), 7000);
}

}  // namespace
}  // namespace onmt
