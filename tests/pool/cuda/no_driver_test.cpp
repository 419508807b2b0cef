// Tests a machine without NVIDIA's driver, and what can be learned without loading the driver.

#include <gmock/gmock.h>
#include <tidepool/cuda/pinned.h>

#include "pool/backends/cuda/driver.h"
#include "pool/backends/cuda/inventory.h"
#include "pool/backends/cuda/nvml.h"
#include "pool/backends/host/command.h"
#include "pool/backends/host/system.h"
#include "tests/pool/cuda/fixtures.h"

namespace tidepool::cuda {
namespace {

using namespace std::chrono_literals;
using namespace test;
using testing::HasSubstr;

TEST(NoDriver, EveryCallFailsAndPinningFallsBackToMlock) {
  if (DriverLibrary::open(driver_library)) {
    GTEST_SKIP() << "NVIDIA's driver is installed";
  }
  const auto context = Context::primary();
  ASSERT_EQ(outcome(context), "device_unavailable");
  EXPECT_THAT(context.error().message, HasSubstr("libcuda.so.1"));
  EXPECT_EQ(outcome(usable_gpus()), "device_unavailable");
  EXPECT_EQ(outcome(processes_on("GPU-0")), "device_unavailable");

  TestBudget holder;
  const PinnedMemory block = must(PinnedAllocator::automatic().allocate(Bytes{1}, holder.reservation));
  EXPECT_EQ(host::locked_memory(), PinnedAllocator::cost(Bytes{1}));
}

TEST(OldDriver, TheMissingFunctionIsNamed) {
  DriverCall<CUresult()> present{"cos"};
  DriverCall<CUresult()> missing{"cuFromTheFuture"};
  const Result<> bound = must(DriverLibrary::open("libm.so.6")).bind(present, missing, present);
  ASSERT_EQ(outcome(bound), "device_unavailable");
  EXPECT_THAT(bound.error().message, testing::AllOf(HasSubstr("libm.so.6"), HasSubstr("cuFromTheFuture")));
}

TEST(Inventory, ReadsGpusAndSkipsErrorLines) {
  const std::vector<NvidiaGpu> gpus = parse_inventory(
      "NVIDIA-SMI has failed, because it couldn't communicate, with the driver, today\n"
      "GPU-1, 00000000:3B:00.0, 81559, NVIDIA H100, 80GB\n"
      "GPU-2, 00010000:01:00.0, [N/A], NVIDIA GB10\n"
      "GPU-3, 0000");
  ASSERT_EQ(gpus.size(), 2U);
  EXPECT_EQ(gpus[0].name, "NVIDIA H100, 80GB");
  EXPECT_EQ(gpus[0].pci_address, "0000:3b:00.0");
  EXPECT_EQ(gpus[0].memory, mib(81559));
  EXPECT_EQ(gpus[0].domain().name(), "GPU-1");
  EXPECT_EQ(gpus[1].memory, Bytes{});
}

TEST(Inventory, AProgramThatIsMissingOrHangsGivesNothing) {
  EXPECT_EQ(host::output_of({"echo", "two words"}, 60s), "two words\n");
  EXPECT_EQ(host::output_of({"tidepool-no-such-program"}, 60s), std::nullopt);
  EXPECT_EQ(host::output_of({"sleep", "600"}, 10ms), std::nullopt);
}

}  // namespace
}  // namespace tidepool::cuda
