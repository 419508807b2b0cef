#include "pool/backends/host/cgroup.h"

#include <gtest/gtest.h>

#include "pool/backends/host/pressure.h"
#include "tests/support/environment.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {
namespace {

class Cgroup : public testing::Test {
 protected:
  void describe(const std::string& mounts, const std::string& memberships) {
    root.write("proc/self/mountinfo", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n" + mounts);
    root.write("proc/self/cgroup", memberships);
  }
  void set(const std::string& file, Bytes size) {
    root.write("sys/fs/cgroup/" + file, std::to_string(size.count()) + "\n");
  }
  [[nodiscard]] std::optional<Bytes> available() const { return host::cgroup_available(root.path()); }
  [[nodiscard]] std::optional<std::uint32_t> cpus() const { return host::cgroup_cpus(root.path()); }

  static constexpr const char* unified = "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n";
  ScratchFolder root;
};

TEST_F(Cgroup, WithoutALimitReportsNothing) {
  EXPECT_EQ(available(), std::nullopt);
  describe(unified, "0::/a\n");
  root.write("sys/fs/cgroup/a/memory.max", "max\n");
  EXPECT_EQ(available(), std::nullopt);
}

TEST_F(Cgroup, TheSmallestLimitOfNestedGroupsApplies) {
  describe(unified, "0::/pod/a:b/app\n");
  set("pod/a:b/app/memory.max", gib(2));
  EXPECT_EQ(available(), gib(2));
  set("pod/memory.max", gib(3));
  set("pod/memory.current", gib(2));
  EXPECT_EQ(available(), gib(1)) << "a sibling uses the parent's memory";
  set("pod/a:b/memory.high", mib(512));
  EXPECT_EQ(available(), mib(512));
}

TEST_F(Cgroup, FileCacheCountsAsAvailable) {
  describe(unified, "0::/\n");
  set("memory.max", Bytes{1000});
  set("memory.current", Bytes{900});
  root.write("sys/fs/cgroup/memory.stat",
             "anon 100\nfile 800\nshmem 100\ninactive_file 500\nactive_file 200\n");
  EXPECT_EQ(available(), Bytes{800});
}

TEST_F(Cgroup, Version1IsFoundBesideOtherHierarchies) {
  describe(
      "31 22 0:27 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n"
      "32 22 0:28 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
      "33 22 0:29 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n",
      "5:cpu:/other\n4:memory:/jobs/one\n0::/\n");
  set("memory/jobs/one/memory.limit_in_bytes", Bytes{9223372036854771712U});
  EXPECT_EQ(available(), std::nullopt);
  set("memory/jobs/memory.limit_in_bytes", Bytes{1000});
  set("memory/jobs/memory.usage_in_bytes", Bytes{400});
  root.write("sys/fs/cgroup/memory/jobs/memory.stat", "inactive_file 1\ntotal_inactive_file 100\n");
  EXPECT_EQ(available(), Bytes{700});
}

TEST_F(Cgroup, AContainerSeesOnlyItsOwnPartOfTheHierarchy) {
  describe("32 22 0:28 /box\\0401 /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n",
           "4:memory:/box 1/app\n");
  set("memory/memory.limit_in_bytes", gib(1));
  EXPECT_EQ(available(), gib(1));
  set("memory/app/memory.limit_in_bytes", mib(100));
  EXPECT_EQ(available(), mib(100));
}

TEST_F(Cgroup, TheSmallestCpuQuotaAppliesAndIsRoundedUp) {
  describe(unified, "0::/pod/app\n");
  root.write("sys/fs/cgroup/pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(cpus(), std::nullopt);
  root.write("sys/fs/cgroup/pod/app/cpu.max", "400000 100000\n");
  EXPECT_EQ(cpus(), 4);
  root.write("sys/fs/cgroup/pod/cpu.max", "125000 50000\n");
  EXPECT_EQ(cpus(), 3);
  root.write("sys/fs/cgroup/cpu.max", "1000 100000\n");
  EXPECT_EQ(cpus(), 1);
}

TEST_F(Cgroup, AVersion1CpuQuotaIsFoundBesideCpuset) {
  describe(
      "31 22 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
      "32 22 0:28 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n",
      "5:cpuset:/other\n4:cpu,cpuacct:/jobs/one\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/jobs/one/cpu.cfs_quota_us", "-1\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/jobs/one/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpus(), std::nullopt);
  root.write("sys/fs/cgroup/cpu,cpuacct/jobs/cpu.cfs_quota_us", "150000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/jobs/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpus(), 2);
}

TEST(Pressure, IsHighWhenTasksStallForATwentiethOfTheTime) {
  const ScratchFolder folder;
  const Variable watch{"MEMORY_PRESSURE_WATCH", folder / "psi"};
  EXPECT_FALSE(host::PressureGauge{}.high()) << "a kernel without PSI";
  folder.write("psi", "some avg10=4.99 avg60=50.00 avg300=0.00 total=1\nfull avg10=0.00\n");
  EXPECT_FALSE(host::PressureGauge{}.high());
  folder.write("psi", "some avg10=5.00 avg60=0.00 avg300=0.00 total=1\nfull avg10=0.00\n");
  EXPECT_TRUE(host::PressureGauge{}.high());
}

}  // namespace
}  // namespace tidepool::test
