// These tests need the fake driver: for two GPUs, other processes and injected failures.

#include "pool/backends/cuda/driver.h"

#include <array>
#include <cstdlib>
#include <iostream>

#include <gmock/gmock.h>
#include <unistd.h>

#include "pool/backends/cuda/context.h"
#include "pool/backends/cuda/inventory.h"
#include "pool/backends/cuda/usage.h"
#include "tests/pool/cuda/fixtures.h"
#include "tests/pool/cuda/picture.h"
#include "tests/support/cuda/fake_driver.h"
#include "tests/support/environment.h"

namespace tidepool::cuda {
namespace {

using namespace test;

constexpr const char* second_uuid = "GPU-0b0b0b0b-0b0b-0b0b-0b0b-0b0b0b0b0b0b";

/// Calls `report` in a new process, which has not loaded the driver, and matches the result with `pattern`.
void expect_of_new_process(std::string (*report)(), const std::string& pattern) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((std::cerr << report(), std::_Exit(0)), testing::ExitedWithCode(0), pattern);
}

TEST(NewProcess, TakesItsLimitFromTheSmallestGpuWithoutLoadingTheDriver) {
  const Variable hidden{"CUDA_VISIBLE_DEVICES", "0"};
  expect_of_new_process(
      [] {
        const Bytes limit = Limits::automatic().device;
        const bool loaded =
            DriverLibrary::is_loaded(driver_library) || DriverLibrary::is_loaded("libnvidia-ml.so.1");
        return to_string(limit) + (loaded ? " loaded" : " unloaded");
      },
      "^4.00 GiB unloaded$");
}

TEST(NewProcess, WithoutNvidiaSmiAsksOnlyADriverThatIsLoaded) {
  if (::access("/usr/local/nvidia/bin/nvidia-smi", X_OK) == 0) {
    GTEST_SKIP() << "nvidia-smi is installed where PATH cannot hide it";
  }
  const Variable path{"PATH", "/nowhere"};
  expect_of_new_process(
      [] {
        const std::string before = std::to_string(installed_gpus().size());
        must(driver());
        return before + " then " + std::to_string(installed_gpus().size());
      },
      "^0 then 2$");
}

TEST(NewProcess, NamesADomainTheSameWhateverItsOrdinal) {
  const Variable reordered{"CUDA_VISIBLE_DEVICES", "1,0"};
  expect_of_new_process([] { return must(gpu_of(must(Context::primary(0)))).domain().name(); }, second_uuid);
}

TEST(NewProcess, WithEveryGpuHiddenHasNoDevice) {
  const Variable hidden{"CUDA_VISIBLE_DEVICES", ""};
  expect_of_new_process(
      [] {
        const Error error = usable_gpus().error();
        return error.code + ": " + error.message;
      },
      "device_unavailable: .*cuInit.*CUDA_ERROR_NO_DEVICE");
}

class TwoGpus : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(fake, nullptr) << "run this through meson, which puts the fake driver on LD_LIBRARY_PATH";
    fake->configure({});
  }
  void TearDown() override {
    EXPECT_TRUE(fake == nullptr || fake->live_objects() == FakeCudaDriver::LiveObjects{});
    EXPECT_EQ(holder.charged(), Bytes{});
  }

  /// Copies a frame of several pieces from the first GPU to the second, and checks it if that succeeds.
  Result<> copy_across(const CopyOptions& options, const std::function<void()>& just_before = [] {}) {
    static const Picture source{plane_sizes(PixelFormat::p010, 1537, 769), 6};
    static const Picture target{source.sizes(), 510};
    static const std::vector<std::byte> drawn = source.drawn(1);
    static const std::vector<std::byte> expected = target.drawn(2);
    Buffer in{drawn, must(Context::primary(0))};
    Buffer out{target.blank(2), must(Context::primary(1))};
    just_before();
    Result<> copied = copy_frame(source.planes_in(in.allocation()), target.planes_in(out.allocation()),
                                 source.sizes(), options);
    EXPECT_TRUE(!copied || holds(out, expected));
    return copied;
  }

  int peer_copies() { return fake->calls()["cuMemcpy3DPeerAsync"]; }

  FakeCudaDriver* fake = FakeCudaDriver::find();
  TestBudget holder;
};

TEST_F(TwoGpus, AreListedWithoutAContext) {
  const std::vector<NvidiaGpu> gpus = must(usable_gpus());
  ASSERT_EQ(gpus.size(), 2U);
  EXPECT_EQ(gpus[1].ordinal, 1);
  EXPECT_EQ(gpus[1].name, "Fake B");
  EXPECT_EQ(gpus[1].uuid, second_uuid);
  EXPECT_EQ(gpus[1].pci_address, "0000:af:00.0");
  EXPECT_EQ(gpus[1].memory, gib(5));
  EXPECT_FALSE(gpus[1].domain().is_integrated());
  EXPECT_EQ(fake->calls()["cuDevicePrimaryCtxRetain"], 0);
  EXPECT_EQ(outcome(Context::primary(2)), "device_unavailable");
  EXPECT_EQ(outcome(create_context(-1)), "device_unavailable");
}

TEST_F(TwoGpus, AStatusIsTranslatedWithTheNameOfItsCall) {
  const Context context = must(Context::primary());
  const auto failing_with = [&](int code) {
    fake->fail("cuStreamCreate", code);
    return Stream::create(context).error();
  };
  EXPECT_EQ(failing_with(2).code, "out_of_memory");
  EXPECT_EQ(failing_with(46).code, "device_unavailable");
  EXPECT_EQ(failing_with(702).code, "gpu_hang");
  EXPECT_EQ(failing_with(999).code, "gpu_failed");
  EXPECT_THAT(failing_with(999).message,
              testing::ContainsRegex("cuStreamCreate.*injected failure.*CUDA_ERROR_UNKNOWN"));
  EXPECT_THAT(failing_with(998).message, testing::ContainsRegex("cuStreamCreate.*998"));
}

TEST_F(TwoGpus, CreatingAContextRestoresTheCurrentOne) {
  const Context outer = must(Context::primary(1));
  const CurrentContext current = must(CurrentContext::push(outer));
  EXPECT_EQ(must(gpu_of(must(create_context(0)))).ordinal, 0);
  CUdevice device = 0;
  must(current.driver().context_device(&device));
  EXPECT_EQ(device, 1);
}

TEST_F(TwoGpus, PinningChargesWhatIsRegisteredAndMakesNoContextOfItsOwn) {
  const PinnedAllocator allocator{must(create_context(1))};
  const PinnedMemory small = must(allocator.allocate(kib(10), holder.reservation));
  const PinnedMemory large = must(allocator.allocate(Bytes{3'110'400}, holder.reservation));
  EXPECT_EQ(Bytes{fake->live_objects().registered_bytes}, holder.charged());
  EXPECT_EQ(fake->live_objects().contexts, 1U);
}

TEST_F(TwoGpus, AutomaticPinningRegisters) {
  const PinnedMemory block = must(PinnedAllocator::automatic().allocate(mib(1), holder.reservation));
  EXPECT_EQ(fake->live_objects().registrations, 1U);
}

TEST_F(TwoGpus, ARegistrationThatFailsIsNotCharged) {
  const PinnedAllocator allocator{must(Context::primary())};
  fake->fail("cuMemHostRegister_v2", status::out_of_memory);
  EXPECT_EQ(outcome(allocator.allocate(mib(1), holder.reservation)), "out_of_memory");
  std::array<std::byte, 100> registered_by_another{};
  fake->fail("cuMemHostRegister_v2", status::host_memory_already_registered);
  EXPECT_EQ(outcome(allocator.pin(registered_by_another, holder.reservation)), "invalid_memory");
}

TEST_F(TwoGpus, PeersCopyDirectly) {
  fake->configure({.peer_access = true});
  const std::array kept{must(Context::primary(0)), must(Context::primary(1))};
  must(copy_across({}));
  must(copy_across({.staging = &holder.reservation}));
  EXPECT_EQ(peer_copies(), 4);
  EXPECT_EQ(holder.peak(), Bytes{});
}

TEST_F(TwoGpus, WithoutPeerAccessACopyIsStaged) {
  const Stream stream = must(Stream::create(must(Context::primary(0))));
  must(copy_across({.stream = stream.handle(), .staging = &holder.reservation}));
  EXPECT_EQ(peer_copies(), 0);
  EXPECT_EQ(holder.peak(), mib(4));
}

TEST_F(TwoGpus, PeersStageWhenForcedOrWhenAccessIsRefused) {
  constexpr int too_many_peers = 711;
  fake->configure({.peer_access = true});
  must(copy_across({.staging = &holder.reservation, .force_staging = true}));
  fake->fail("cuCtxEnablePeerAccess", too_many_peers);
  must(copy_across({.staging = &holder.reservation}));
  EXPECT_EQ(peer_copies(), 0);
}

TEST_F(TwoGpus, StagingNeedsABudgetWithRoom) {
  EXPECT_EQ(outcome(copy_across({})), "unsupported_setting");
  holder.budget.set_limits({mib(1), {}});
  EXPECT_THAT(outcome(copy_across({.staging = &holder.reservation})), testing::StartsWith("budget_"));
}

TEST_F(TwoGpus, AStagedCopyThatFailsAnywhereLeavesNothingBehind) {
  const std::map<std::string, int> calls{{"cuDeviceCanAccessPeer", 1}, {"cuCtxGetDevice", 2},
                                         {"cuMemHostRegister_v2", 1},  {"cuStreamCreate", 1},
                                         {"cuMemcpy2DAsync_v2", 6},    {"cuStreamSynchronize", 6}};
  for (const auto& entry : calls) {
    for (int passes = 0; passes < entry.second; ++passes) {
      const Result<> copied = copy_across({.staging = &holder.reservation},
                                          [&] { fake->fail(entry.first, CUDA_ERROR_UNKNOWN, passes); });
      ASSERT_EQ(outcome(copied), "gpu_failed") << entry.first << " after " << passes;
      EXPECT_THAT(copied.error().message, testing::StartsWith(entry.first));
      EXPECT_TRUE(fake->live_objects() == FakeCudaDriver::LiveObjects{});
    }
  }
}

TEST_F(TwoGpus, AQueuedCopyThatFailsWaitsForItsEarlierPlanes) {
  const Picture picture{plane_sizes(PixelFormat::nv12, 8, 8), 0};
  const Context context = must(Context::primary());
  Buffer in{picture.drawn(0), context};
  Buffer out{picture.blank(0), PinnedAllocator{context}, holder.reservation};
  fake->fail("cuMemcpy2DAsync_v2", CUDA_ERROR_UNKNOWN, 1);
  EXPECT_EQ(outcome(copy_frame(picture.planes_in(in.allocation()), picture.planes_in(out.allocation()),
                               picture.sizes(), {.wait = false})),
            "gpu_failed");
  EXPECT_NE(out.content(), picture.blank(0));
}

TEST_F(TwoGpus, NothingIsCopiedWhenTheDriverCannotSayWhatItAllocated) {
  const Picture picture{plane_sizes(PixelFormat::nv12, 8, 8), 0};
  Buffer in{picture.drawn(0)};
  Buffer out{picture.blank(0), must(Context::primary())};
  fake->fail("cuMemGetAddressRange_v2", CUDA_ERROR_UNKNOWN, 1);
  const Result<> copied =
      copy_frame(picture.planes_in(in.allocation()), picture.planes_in(out.allocation()), picture.sizes());
  ASSERT_EQ(outcome(copied), "gpu_failed");
  EXPECT_THAT(copied.error().message, testing::ContainsRegex("plane 1.*target.*cuMemGetAddressRange"));
  EXPECT_TRUE(holds(out, picture.blank(0)));
}

TEST_F(TwoGpus, AFrameCannotHavePlanesOnBoth) {
  const Picture picture{plane_sizes(PixelFormat::nv12, 8, 8), 0};
  Buffer host{picture.drawn(0)};
  Buffer first{picture.blank(0), must(Context::primary(0))};
  Buffer second{picture.blank(0), must(Context::primary(1))};
  std::vector<Plane> to = picture.planes_in(first.allocation());
  to[1].allocation = second.allocation();
  EXPECT_EQ(outcome(copy_frame(picture.planes_in(host.allocation()), to, picture.sizes())), "invalid_memory");
}

TEST_F(TwoGpus, ProcessUsageIgnoresAnotherProcessWithTheSamePid) {
  fake->configure({.other_processes = {{static_cast<unsigned>(::getpid()), gib(1).count()}}});
  const Context context = must(Context::primary());
  const DeviceMemory memory = must(DeviceMemory::allocate(context, mib(6)));
  const std::optional<Bytes> own = ProcessUsageReader{context}.read();
  ASSERT_EQ(own, mib(536));
  EXPECT_EQ(must(usage_of(context)).used(), *own + gib(1));
}

TEST_F(TwoGpus, ProcessUsageIsUnknownWhereNvmlHidesOrMergesProcesses) {
  const Context context = must(Context::primary());
  fake->configure({.process_number = 0, .other_processes = {{7, gib(1).count()}}});
  EXPECT_EQ(ProcessUsageReader{context}.read(), std::nullopt);
  fake->configure({.process_number = 7, .other_processes = {{7, gib(1).count()}}});
  EXPECT_EQ(ProcessUsageReader{context}.read(), std::nullopt);
}

TEST_F(TwoGpus, TheFakeDriverAbortsOnAnOverrunAndOnALeak) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto overrun = [] {
    const Context context = must(Context::primary());
    const DeviceMemory memory = must(DeviceMemory::allocate(context, Bytes{15}));
    const std::array<std::byte, 16> bytes{};
    const CUDA_MEMCPY2D copy{.srcMemoryType = CU_MEMORYTYPE_HOST,
                             .srcHost = bytes.data(),
                             .srcPitch = 8,
                             .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                             .dstDevice = memory.address(),
                             .dstPitch = 8,
                             .WidthInBytes = 8,
                             .Height = 2};
    must(in_context(context, [&](const Driver& cu) { return cu.copy_2d(&copy, nullptr); }));
  };
  const auto leak = [] {
    const Context context = must(Context::primary());
    std::exit(0);
  };
  EXPECT_DEATH(overrun(), "out of range");
  EXPECT_DEATH(leak(), "a context leaked");
}

}  // namespace
}  // namespace tidepool::cuda
