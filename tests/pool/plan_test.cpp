#include <gtest/gtest.h>
#include <tidepool/pool/plan.h>

namespace tidepool {
namespace {

PoolNeeds lookahead_pool(const Domain& domain = Domain::host()) {
  return {domain,
          mib(3),
          {{"enc", reason::lookahead, 60, Lever{"rc-lookahead", 60, 3}},
           {"enc", reason::threads, 0},
           {"enc", reason::in_flight, 1}},
          {{"queue", reason::queue, 2}}};
}

TEST(Plan, KeepsFloorHeadroomAndOverheadApart) {
  const std::vector<Overhead> overheads{{Domain::host(), "enc", reason::codec, mib(100)}};
  const auto plan = make_plan(std::vector{lookahead_pool()}, overheads);
  ASSERT_TRUE(plan);
  EXPECT_EQ(plan->terms.size(), 4U) << "a need of no frames has no term";
  EXPECT_EQ(plan->floor()[Domain::host()], mib(61 * 3 + 100));
  EXPECT_EQ(plan->total()[Domain::host()], mib(63 * 3 + 100));
  EXPECT_EQ(plan->sum(Term::Kind::overhead)[Domain::host()], mib(100));
}

TEST(Plan, ChargesAnIntegratedGpuToTheHostAsWell) {
  const Domain integrated = Domain::gpu("igpu", true);
  const Domain discrete = Domain::gpu("dgpu", false);
  const auto plan = make_plan(std::vector{lookahead_pool(integrated), lookahead_pool(discrete)});
  ASSERT_TRUE(plan);
  EXPECT_EQ(plan->floor()[integrated], mib(183));
  EXPECT_EQ(plan->floor()[discrete], mib(183));
  EXPECT_EQ(plan->floor()[Domain::host()], mib(183));
}

TEST(Plan, RefusesATermOrASumThatOverflows) {
  PoolNeeds pool = lookahead_pool();
  pool.frame_bytes = Bytes{1ULL << 60};
  EXPECT_TRUE(make_plan(std::vector{pool}).error().is(errc::size_overflow));

  pool.frame_bytes = Bytes{1ULL << 58};
  EXPECT_TRUE(make_plan(std::vector{pool}));
  EXPECT_TRUE(make_plan(std::vector{pool, pool}).error().is(errc::size_overflow));
}

TEST(Plan, DescribesEachTerm) {
  EXPECT_EQ(describe(lookahead_pool().floor), "enc lookahead 60, enc in flight 1");
}

TEST(Plan, SuggestsTheHighestSettingThatFits) {
  EXPECT_EQ(setting_that_fits(lookahead_pool(), mib(64)), "enc rc-lookahead=20");
  EXPECT_EQ(setting_that_fits(lookahead_pool(), mib(12)), "enc rc-lookahead=3");
}

TEST(Plan, SuggestsNothingWhenNoSettingIsEnoughOrNoneIsNeeded) {
  EXPECT_EQ(setting_that_fits(lookahead_pool(), mib(11)), std::nullopt);
  EXPECT_EQ(setting_that_fits(lookahead_pool(), gib(1)), std::nullopt);
}

}  // namespace
}  // namespace tidepool
