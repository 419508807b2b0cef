#include <fstream>

#include <gtest/gtest.h>

#include "pool/backends/drm/usage.h"
#include "tests/support/service/scratch.h"

namespace tidepool {
namespace {

namespace fs = std::filesystem;

// Any two character devices can stand for two GPUs.
constexpr const char* node = "/dev/null";
constexpr const char* other_node = "/dev/zero";

class DrmUsage : public testing::Test {
 protected:
  DrmUsage() {
    fs::create_directory(process / "fd");
    fs::create_directory(process / "fdinfo");
  }

  void open(int fd, const fs::path& target, const std::string& keys) const {
    fs::create_symlink(target, process / "fd" / std::to_string(fd));
    std::ofstream{process / "fdinfo" / std::to_string(fd)} << "pos:\t0\nflags:\t02100002\n" << keys;
  }

  [[nodiscard]] std::optional<Bytes> usage() const { return drm::observed_usage(node, process); }

  test::ScratchFolder scratch;
  fs::path process = scratch.path();
};

TEST_F(DrmUsage, AddsTheRegionsInEveryUnit) {
  open(3, node,
       "drm-driver:\ti915\ndrm-client-id:\t7\ndrm-total-system0:\t28 MiB\ndrm-shared-system0:\t4 MiB\n"
       "drm-total-local0:\t12 KiB\ndrm-total-stolen-system0:\t100\ndrm-engine-video:\t5000 ns\n");
  EXPECT_EQ(usage(), mib(28) + kib(12) + Bytes{100});
}

TEST_F(DrmUsage, TakesTheBestKeyOfEachRegion) {
  open(3, node,
       "drm-memory-vram:\t1 MiB\ndrm-total-vram:\t64 MiB\ndrm-resident-vram:\t2 MiB\n"
       "drm-resident-gtt:\t16 MiB\ndrm-memory-gtt:\t4 MiB\ndrm-memory-cpu: \t8 KiB\n");
  EXPECT_EQ(usage(), mib(80) + kib(8));
}

TEST_F(DrmUsage, DoesNotMistakeCyclesForBytes) {
  open(3, node, "drm-driver:\txe\ndrm-total-gtt:\t192 KiB\ndrm-total-cycles-rcs:\t7655183225\n");
  EXPECT_EQ(usage(), kib(192));
}

// The next three are modelled on the kernel's drm-usage-stats documentation and on each driver's fdinfo code.
TEST_F(DrmUsage, ReadsXe) {
  open(3, node,
       "drm-driver:\txe\ndrm-client-id:\t3\ndrm-pdev:\t0000:03:00.0\n"
       "drm-total-system:\t0\ndrm-resident-system:\t0\n"
       "drm-total-gtt:\t192 KiB\ndrm-shared-gtt:\t0\ndrm-active-gtt:\t0\ndrm-resident-gtt:\t192 KiB\n"
       "drm-total-vram0:\t300 MiB\ndrm-shared-vram0:\t16 MiB\ndrm-resident-vram0:\t280 MiB\n"
       "drm-total-stolen:\t0\ndrm-cycles-vcs:\t28257900\ndrm-total-cycles-vcs:\t7655183225\n"
       "drm-engine-capacity-vcs:\t2\n");
  EXPECT_EQ(usage(), mib(300) + kib(192));
}

TEST_F(DrmUsage, ReadsTheOlderKeysOfAmdgpu) {
  open(3, node,
       "pasid:\t32771\ndrm-driver:\tamdgpu\ndrm-pdev:\t0000:0a:00.0\ndrm-client-id:\t217\n"
       "drm-memory-vram:\t204800 KiB\ndrm-memory-gtt: \t8192 KiB\ndrm-memory-cpu: \t0 KiB\n"
       "amd-memory-visible-vram:\t4096 KiB\namd-requested-vram:\t204800 KiB\ndrm-engine-enc:\t9000 ns\n");
  EXPECT_EQ(usage(), mib(208));
}

TEST_F(DrmUsage, CountsAmdgpusEvictedBuffersOnceAndItsRegistersNever) {
  open(3, node,
       "drm-driver:\tamdgpu\ndrm-client-id:\t9\ndrm-total-cpu:\t0\ndrm-resident-cpu:\t0\n"
       "drm-total-gtt:\t8 MiB\ndrm-resident-gtt:\t58 MiB\n"
       "drm-total-vram:\t200 MiB\ndrm-resident-vram:\t150 MiB\n"
       "drm-total-gds:\t1 MiB\ndrm-total-gws:\t4 KiB\ndrm-total-oa:\t16 KiB\ndrm-total-doorbell:\t8 KiB\n"
       "drm-memory-vram:\t153600 KiB\ndrm-memory-gtt: \t59392 KiB\namd-evicted-vram:\t51200 KiB\n");
  EXPECT_EQ(usage(), mib(208));
}

TEST_F(DrmUsage, CountsEachClientOnce) {
  open(3, node, "drm-client-id:\t7\ndrm-total-system0:\t8 MiB\n");
  open(4, node, "drm-client-id:\t7\ndrm-total-system0:\t8 MiB\n");
  open(5, node, "drm-client-id:\t9\ndrm-total-system0:\t1 MiB\n");
  EXPECT_EQ(usage(), mib(9));
}

TEST_F(DrmUsage, CountsOnlyTheNodeUnderAnyOfItsNames) {
  fs::create_symlink(node, process / "by-path");
  open(3, node, "drm-client-id:\t1\ndrm-total-system0:\t1 MiB\n");
  open(4, other_node, "drm-client-id:\t2\ndrm-total-system0:\t2 MiB\n");
  open(5, "socket:[42]", "");
  EXPECT_EQ(drm::observed_usage(process / "by-path", process), mib(1));
  EXPECT_EQ(drm::observed_usage(other_node, process), mib(2));
}

TEST_F(DrmUsage, DistinguishesZeroUsageFromUnknownUsage) {
  EXPECT_EQ(usage(), std::nullopt);
  open(3, node, "drm-driver:\ti915\ndrm-client-id:\t1\ndrm-engine-render:\t0 ns\n");
  open(4, node, "drm-client-id:\t2\ndrm-total-system0:\tmany\ndrm-total-local0:\n");
  EXPECT_EQ(usage(), std::nullopt);
  open(5, node, "drm-client-id:\t3\ndrm-total-system0:\t0\n");
  EXPECT_EQ(usage(), Bytes{});
}

TEST_F(DrmUsage, IsNotObservableWithoutTheProcessOrTheNode) {
  open(3, node, "drm-total-system0:\t1 MiB\n");
  EXPECT_EQ(drm::observed_usage(node, process / "gone"), std::nullopt);
  EXPECT_EQ(drm::observed_usage(process / "no-node", process), std::nullopt);
}

}  // namespace
}  // namespace tidepool
