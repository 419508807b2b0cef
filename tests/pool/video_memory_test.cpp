// The kernel's replies are modelled on its documentation: include/uapi/drm/{i915,xe,amdgpu}_drm.h and
// Documentation/admin-guide/cgroup-v2.rst. This program has its own `ioctl` and its own list of devices, and
// everything above them is the product's.
#include <cstdarg>
#include <cstring>
#include <deque>

#include <amdgpu_drm.h>
#include <gtest/gtest.h>
#include <i915_drm.h>
#include <sys/syscall.h>
#include <tidepool/pool/limits.h>
#include <unistd.h>
#include <xf86drm.h>

#include "pool/backends/drm/render_node.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {
namespace {

struct FakeGpu {
  std::string driver;
  Bytes vram;
  Bytes used;
  bool apu = false;
  /// The driver reports its name and refuses every other request, as it does after the card is unplugged.
  bool gone = false;

  // What libdrm would list.
  std::string path;
  std::array<char*, DRM_NODE_MAX> nodes{};
  drmPciBusInfo bus{};
  drmPciDeviceInfo ids{};
  drmDevice device{};
};

constexpr Bytes system_region = gib(64);
constexpr Bytes gtt = gib(2);
constexpr Bytes gtt_used = mib(48);
constexpr Bytes pinned = mib(16);

std::deque<FakeGpu>& fake_gpus() {
  static std::deque<FakeGpu> gpus;
  return gpus;
}

template <class T>
T& field(void* base, std::size_t offset) {
  return *reinterpret_cast<T*>(static_cast<char*>(base) + offset);
}

int answer_i915(const FakeGpu& gpu, const drm_i915_query& query) {
  auto& item = *reinterpret_cast<drm_i915_query_item*>(query.items_ptr);
  const std::uint32_t count = gpu.vram > Bytes{} ? 2 : 1;
  if (item.length != 0) {
    auto& list = *reinterpret_cast<drm_i915_query_memory_regions*>(item.data_ptr);
    list.num_regions = count;
    list.regions[0].probed_size = list.regions[0].unallocated_size = system_region.count();
    if (count > 1) {
      list.regions[1].region.memory_class = I915_MEMORY_CLASS_DEVICE;
      list.regions[1].probed_size = gpu.vram.count();
      list.regions[1].unallocated_size = (gpu.vram - gpu.used).count();
    }
  }
  item.length =
      static_cast<int>(sizeof(drm_i915_query_memory_regions) + count * sizeof(drm_i915_memory_region_info));
  return item.query_id == DRM_I915_QUERY_MEMORY_REGIONS ? 0 : EINVAL;
}

/// This uses raw offsets, so that it shares no declaration with the product.
int answer_xe(const FakeGpu& gpu, void* query) {
  const std::uint32_t count = gpu.vram > Bytes{} ? 2 : 1;
  const std::uint32_t needed = 8 + 88 * count;
  auto& size = field<std::uint32_t>(query, 12);
  if (field<std::uint32_t>(query, 8) != 1 || (size != 0 && size != needed)) {
    return EINVAL;
  }
  if (std::exchange(size, needed) != 0) {
    auto* list = field<char*>(query, 16);
    field<std::uint32_t>(list, 0) = count;
    field<std::uint64_t>(list + 8, 8) = system_region.count();
    if (count > 1) {
      char* region = list + 8 + 88;
      field<std::uint16_t>(region, 0) = 1;
      field<std::uint64_t>(region, 8) = gpu.vram.count();
      field<std::uint64_t>(region, 16) = gpu.used.count();
      field<std::uint64_t>(region, 24) = mib(256).count();  // The part that the CPU can reach.
    }
  }
  return 0;
}

int answer_amdgpu(const FakeGpu& gpu, const drm_amdgpu_info& query) {
  const auto reply = [&](const auto& answer) {
    std::memcpy(reinterpret_cast<void*>(query.return_pointer), &answer,
                std::min<std::size_t>(query.return_size, sizeof answer));
    return 0;
  };
  if (query.query == AMDGPU_INFO_DEV_INFO) {
    drm_amdgpu_info_device device{};
    device.ids_flags = AMDGPU_IDS_FLAGS_PREEMPTION | (gpu.apu ? AMDGPU_IDS_FLAGS_FUSION : 0);
    return reply(device);
  }
  const drm_amdgpu_memory_info heaps{
      .vram = {gpu.vram.count(), (gpu.vram - pinned).count(), gpu.used.count()},
      .cpu_accessible_vram = {mib(256).count(), mib(256).count()},
      .gtt = {gtt.count(), gtt.count(), gtt_used.count()}};
  return query.query == AMDGPU_INFO_MEMORY ? reply(heaps) : EINVAL;
}

int answer(const FakeGpu& gpu, unsigned long request, void* argument) {
  if (request == DRM_IOCTL_VERSION) {
    auto& version = *static_cast<drm_version*>(argument);
    gpu.driver.copy(version.name, version.name_len);
    version.name_len = gpu.driver.size();
    return 0;
  }
  if (gpu.gone) {
    return ENODEV;
  }
  if (gpu.driver == "i915" && request == DRM_IOCTL_I915_QUERY) {
    return answer_i915(gpu, *static_cast<drm_i915_query*>(argument));
  }
  if (gpu.driver == "xe" && request == DRM_IOWR(0x40, char[40])) {
    return answer_xe(gpu, argument);
  }
  if (gpu.driver == "amdgpu" && request == DRM_IOCTL_AMDGPU_INFO) {
    return answer_amdgpu(gpu, *static_cast<drm_amdgpu_info*>(argument));
  }
  ADD_FAILURE() << gpu.driver << " was sent a request that is another driver's";
  return EINVAL;
}

class VideoMemory : public testing::Test {
 protected:
  VideoMemory() {
    root.write("proc/self/mountinfo", "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
    root.write("proc/self/cgroup", "0::/pod/app\n");
  }
  void TearDown() override { fake_gpus().clear(); }

  /// The first is at 0000:0a:00.0, the second at 0000:0b:00.0.
  drm::RenderNode plug_in(const FakeGpu& described) {
    FakeGpu& gpu = fake_gpus().emplace_back(described);
    gpu.path = root.write("renderD" + std::to_string(127 + fake_gpus().size()), "");
    gpu.nodes[DRM_NODE_RENDER] = gpu.path.data();
    gpu.bus.bus = static_cast<std::uint8_t>(9 + fake_gpus().size());
    gpu.device.nodes = gpu.nodes.data();
    gpu.device.available_nodes = 1 << DRM_NODE_RENDER;
    gpu.device.bustype = DRM_BUS_PCI;
    gpu.device.businfo.pci = &gpu.bus;
    gpu.device.deviceinfo.pci = &gpu.ids;
    return drm::render_nodes().back();
  }
  void set(const std::string& file, const std::string& text) { root.write("sys/fs/cgroup/" + file, text); }
  [[nodiscard]] std::optional<Bytes> available(const drm::RenderNode& node) const {
    return drm::available_memory(node, root.path());
  }

  ScratchFolder root;
};

TEST_F(VideoMemory, IsReadFromEachDriver) {
  for (const char* driver : {"i915", "xe", "amdgpu"}) {
    SCOPED_TRACE(driver);
    const drm::RenderNode node = plug_in({driver, gib(6), gib(1)});
    EXPECT_EQ(drm::local_memory(node.path), gib(6));
    EXPECT_EQ(available(node), gib(5));
    EXPECT_FALSE(drm::domain_of(node.path).is_integrated());
  }
}

TEST_F(VideoMemory, IsUnknownForIntelsIntegratedGpusOtherDriversAndACardThatIsGone) {
  for (const FakeGpu& gpu : {FakeGpu{"i915"}, FakeGpu{"xe"}, FakeGpu{"nouveau", gib(4)},
                             FakeGpu{.driver = "i915", .vram = gib(4), .gone = true},
                             FakeGpu{.driver = "xe", .vram = gib(4), .gone = true},
                             FakeGpu{.driver = "amdgpu", .vram = gib(4), .gone = true}}) {
    SCOPED_TRACE(gpu.driver);
    const drm::RenderNode node = plug_in(gpu);
    EXPECT_EQ(available(node), std::nullopt);
    EXPECT_TRUE(drm::domain_of(node.path).is_integrated());
  }
}

TEST_F(VideoMemory, ExcludesWhatTheKernelPinsOnAnIdleAmdCard) {
  EXPECT_EQ(available(plug_in({"amdgpu", gib(8)})), gib(8) - pinned);
}

TEST_F(VideoMemory, IsTheCarveOutPlusTheFreeGttOnAnApu) {
  const drm::RenderNode node = plug_in({.driver = "amdgpu", .vram = mib(512), .used = mib(112), .apu = true});
  EXPECT_TRUE(drm::domain_of(node.path).is_integrated());
  EXPECT_EQ(drm::local_memory(node.path), std::nullopt);
  EXPECT_EQ(available(node), mib(400) + gtt - gtt_used);
  set("pod/dmem.max", "drm/0000:0a:00.0/vram 0\n");
  EXPECT_EQ(available(node), gtt - gtt_used) << "the cgroup limits only the carve-out";
}

TEST_F(VideoMemory, IsLimitedByTheTightestOfNestedCgroups) {
  const drm::RenderNode intel = plug_in({"xe", gib(12), gib(2)});
  const drm::RenderNode amd = plug_in({"amdgpu", gib(8), gib(1)});
  set("pod/app/dmem.max", "drm/0000:0a:00.0/vram0 max\ndrm/0000:0b:00.0/vram 17179869184\n");
  EXPECT_EQ(available(intel), gib(10));
  EXPECT_EQ(available(amd), gib(7)) << "a limit above what is free adds nothing";
  set("pod/app/dmem.max", "drm/0000:0a:00.0/vram0 4294967296\ndrm/0000:0b:00.0/vram 2147483648\n");
  EXPECT_EQ(available(intel), gib(4));
  EXPECT_EQ(available(amd), gib(2));
  set("pod/dmem.max", "drm/0000:0a:00.0/vram0 5368709120\ndrm/0000:0b:00.0/vram max\n");
  set("pod/dmem.current", "drm/0000:0a:00.0/vram0 2147483648\ndrm/0000:0b:00.0/vram 1073741824\n");
  EXPECT_EQ(available(intel), gib(3)) << "a sibling uses the parent's memory";
  EXPECT_EQ(available(amd), gib(2));
}

TEST_F(VideoMemory, TheGpuWithTheLeastSetsTheDefaultLimit) {
  plug_in({"xe"});
  plug_in({"amdgpu", mib(600), mib(100)});
  EXPECT_EQ(Limits::automatic().device, mib(400));
  plug_in({"xe", mib(300), mib(50)});
  EXPECT_EQ(Limits::automatic().device, mib(200));
}

}  // namespace
}  // namespace tidepool::test

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" int ioctl(int fd, unsigned long request, ...) noexcept {
  std::va_list arguments;
  va_start(arguments, request);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  std::error_code ignored;
  const auto path = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd), ignored);
  for (const auto& gpu : tidepool::test::fake_gpus()) {
    if (gpu.path == path) {
      errno = tidepool::test::answer(gpu, request, argument);
      return errno == 0 ? 0 : -1;
    }
  }
  return static_cast<int>(::syscall(SYS_ioctl, fd, request, argument));
}

int drmGetDevices2(std::uint32_t /*flags*/, drmDevicePtr devices[], int /*most*/) {
  int count = 0;
  for (auto& gpu : tidepool::test::fake_gpus()) {
    devices[count++] = &gpu.device;
  }
  return count;
}

void drmFreeDevices(drmDevicePtr /*devices*/[], int /*count*/) {}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
