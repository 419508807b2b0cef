#include "service/queue/status.h"

#include <gmock/gmock.h>

#include "service/queue/forms.h"

namespace tidepool::jobs {
namespace {

/// 100 MiB of its own, and 200 of surfaces with 50 of headroom.
Memory on_gpu(bool integrated) {
  const Domain gpu = Domain::gpu("gpu0", integrated);
  const Plan plan{{{Domain::host(), Term::Kind::overhead, "", "", 0, mib(100)},
                   {gpu, Term::Kind::floor, "", "", 4, mib(200)},
                   {gpu, Term::Kind::headroom, "", "", 1, mib(50)}}};
  return Memory::of({.memory = plan}, plan.total());
}

TEST(JobMemory, AnIntegratedGpuCountsOnceInEachDomain) {
  const Demand floor = on_gpu(true).floor();
  EXPECT_EQ(floor[Domain::host()], mib(300));
  EXPECT_EQ(floor[Domain::gpu("gpu0", true)], mib(200));
  EXPECT_EQ(on_gpu(false).floor()[Domain::host()], mib(100));
}

TEST(JobMemory, TheHostsPeakAddsSurfacesThatTheKernelDoesNotShow) {
  for (const bool integrated : {true, false}) {
    Status status{.memory = on_gpu(integrated)};
    status.update(Progress{.memory = {Demand{*status.memory.gpu, mib(200)}, mib(80)}});
    EXPECT_EQ(status.memory.host.observed_peak, mib(80));
    EXPECT_EQ(status.memory.host_peak(), integrated ? mib(280) : mib(80));
    EXPECT_EQ(status.memory.device_peak(), mib(200));
  }
}

TEST(JobMemory, TheGpusPeakIsTheLargerOfAccountedAndObserved) {
  struct Case {
    std::optional<Bytes> observed;
    Bytes peak;
  };
  for (const Case& run : {Case{{}, mib(200)}, Case{mib(150), mib(200)}, Case{mib(230), mib(230)}}) {
    Status status{.memory = on_gpu(true)};
    status.update(Progress{.memory = {Demand{*status.memory.gpu, mib(200)}, mib(80), run.observed}});
    EXPECT_EQ(status.memory.host_peak(), mib(80) + run.peak);
    const wire::json::value form = to_json(status);
    EXPECT_EQ(form.at_pointer("/memory/device/peak_bytes"), run.peak.count());
    EXPECT_EQ(form.at_pointer("/memory/device/observed_peak_bytes"), wire::to_json(run.observed));
    EXPECT_EQ(wire::decode<Status>(form).value().memory.device.observed_peak, run.observed);
  }
}

TEST(JobMemory, TrimmingGivesUpHeadroomOnly) {
  Memory memory = on_gpu(true);
  memory.trim_to({mib(320), mib(10)});
  EXPECT_EQ(memory.host.planned, mib(320));
  EXPECT_EQ(memory.device.planned, mib(200));
}

TEST(JobMemory, AShortfallOnAnIntegratedGpuGrowsTheHostToo) {
  for (const bool integrated : {true, false}) {
    Memory memory = on_gpu(integrated);
    memory.grow(Shortfall{"gpu0", mib(350), mib(250)});
    EXPECT_EQ(memory.device.floor, mib(350));
    EXPECT_EQ(memory.device.planned, mib(400));
    EXPECT_EQ(memory.host.floor, integrated ? mib(450) : mib(100));
  }
}

TEST(JobMemory, TheFiguresFollowTheJobsFloorUp) {
  Status admitted{.memory = on_gpu(false)};
  Status running = admitted;
  Progress progress;
  progress.memory.floor = running.memory.floor() + Demand{Domain::host(), mib(30)};
  running.update(progress);
  running.update(Progress{});
  admitted.merge(wire::decode<Status>(to_json(running)).value());
  for (const Memory& memory : {running.memory, admitted.memory}) {
    EXPECT_EQ(memory.host.floor, mib(130));
    EXPECT_EQ(memory.host.planned, mib(130));
    EXPECT_EQ(memory.unplanned_growth(), (UnplannedGrowth{mib(30), {}}));
  }
}

TEST(JobMemory, ASmallerNeedOrAnotherGpusChangesNothing) {
  Memory memory = on_gpu(true);
  memory.grow(Shortfall{"gpu0", mib(150), mib(1)});
  memory.grow(Shortfall{"gpu1", gib(2), mib(1)});
  EXPECT_EQ(memory.floor(), on_gpu(true).floor());
}

}  // namespace
}  // namespace tidepool::jobs
