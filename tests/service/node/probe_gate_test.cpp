#include "service/node/probe_gate.h"

#include <atomic>

#include <gmock/gmock.h>

#include "tests/support/service/scratch.h"

namespace tidepool::jobs {
namespace {

using namespace std::chrono_literals;
using test::must;

Demand on_host(std::uint64_t mebibytes) { return {Domain::host(), mib(mebibytes)}; }

class ProbeGateTest : public testing::Test {
 protected:
  [[nodiscard]] Demand reserved() const { return budget.snapshot().reserved; }

  Budget budget{Limits{mib(100), mib(100)}};
  std::atomic<int> releases = 0;
  ProbeGate gate{budget, [this] { ++releases; }, 1h};
};

TEST_F(ProbeGateTest, ProbesAreChargedAndRunSideBySideWhileThereIsRoom) {
  {
    const ProbeGate::Pass first = gate.enter(on_host(40), {});
    const ProbeGate::Pass second = gate.enter(on_host(40), {});
    EXPECT_EQ(reserved(), on_host(80));
  }
  EXPECT_EQ(reserved(), Demand{});
  EXPECT_EQ(releases, 2);
}

TEST_F(ProbeGateTest, InAFullBudgetTheyGoOneAtATimeWithWhatIsFree) {
  const Reservation job = must(budget.reserve({"a job", on_host(90)}));
  std::atomic<int> inside = 0;
  const auto probe = [&] {
    for (int i = 0; i < 20; ++i) {
      const ProbeGate::Pass pass = gate.enter(on_host(40), {});
      EXPECT_EQ(++inside, 1);
      EXPECT_EQ(reserved(), on_host(100));
      --inside;
    }
  };
  const std::array threads{std::jthread{probe}, std::jthread{probe}, std::jthread{probe}};
}

TEST_F(ProbeGateTest, AProbeThatHangsHoldsUpOthersOnlyForAWhile) {
  ProbeGate impatient{budget, [] {}, 1ms};
  const ProbeGate::Pass hung = impatient.enter(on_host(70), {});
  const ProbeGate::Pass next = impatient.enter(on_host(70), {});
  EXPECT_EQ(reserved(), on_host(100));
}

TEST(ProbeCost, CountsGpusOnlyForProbesThatTryThem) {
  const Domain integrated = Domain::gpu("gpu0", true);
  const ProbeCost cost{.host = mib(10), .for_gpus = [&] { return on_host(5) + Demand{integrated, mib(20)}; }};
  EXPECT_EQ(cost.demand(false), on_host(10));
  EXPECT_EQ(cost.demand(true)[Domain::host()], mib(35));
  EXPECT_EQ(cost.demand(true)[integrated], mib(20));
}

}  // namespace
}  // namespace tidepool::jobs
