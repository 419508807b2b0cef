#include "service/node/admission.h"

#include <gmock/gmock.h>

namespace tidepool::jobs {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Demand host(std::uint64_t mebibytes) { return {Domain::host(), mib(mebibytes)}; }
Demand gpu(const std::string& name, std::uint64_t mebibytes) {
  return host(1) + Demand{Domain::gpu(name, false), mib(mebibytes)};
}

AdmissionCandidate running(Demand floor) { return {.floor = std::move(floor), .running = true}; }
/// A task that has used up its free passes.
AdmissionCandidate passed_over(Demand floor) {
  return {.floor = std::move(floor), .passes = free_passes, .job_id = "passed over"};
}

/// In a budget of 100 MiB, of which the running jobs hold their floors and others `capacity.held`.
std::vector<AdmissionDecision> decisions(const std::vector<AdmissionCandidate>& jobs,
                                         Capacity capacity = {.slots = 100}) {
  capacity.limits = {mib(100), mib(100)};
  for (const AdmissionCandidate& job : jobs) {
    capacity.held = capacity.held + (job.running ? job.floor : Demand{});
  }
  return Admission{jobs, capacity}.decisions();
}

/// As in `1 memory, 2 starts`.
std::string outcome(const std::vector<AdmissionCandidate>& jobs, const Capacity& capacity = {.slots = 100}) {
  std::string text;
  for (const AdmissionDecision& decision : decisions(jobs, capacity)) {
    text += (text.empty() ? "" : ", ") + std::to_string(decision.task) + ' ';
    text += decision.wait ? names_of(*decision.wait)[static_cast<std::size_t>(*decision.wait)] : "starts";
  }
  return text;
}

TEST(AdmissionTest, GoesByPriorityAndThenByAge) {
  EXPECT_EQ(outcome({{host(40), -1}, {host(40)}, {host(40)}, {host(40), 5}}),
            "3 starts, 1 starts, 2 memory, 0 memory");
}

TEST(AdmissionTest, SlotsRunOutInTheSameOrder) {
  EXPECT_EQ(outcome({{host(1)}, {host(1), 1}, {host(1)}}, {.slots = 1}), "1 starts, 0 job_slot, 2 job_slot");
}

TEST(AdmissionTest, AJobThatLeavesRoomPassesWithoutUsingAPass) {
  const auto found = decisions({running(host(60)), passed_over(host(70)), {host(30), -1}});
  EXPECT_FALSE(found.at(1).wait);
  EXPECT_THAT(found.at(1).passed, IsEmpty());
}

TEST(AdmissionTest, OnlyAFewJobsMayTakeWhatALargeOneNeeds) {
  const std::vector<AdmissionCandidate> jobs{running(host(10)), {host(100)}, {host(5)},
                                             {host(5)},         {host(5)},   {host(5)}};
  EXPECT_EQ(outcome(jobs), "1 memory, 2 starts, 3 starts, 4 starts, 5 earlier_jobs");
  EXPECT_THAT(decisions(jobs).at(1).passed, ElementsAre(1));
}

TEST(AdmissionTest, ALowerPriorityHasNoFreePass) {
  EXPECT_EQ(outcome({running(host(10)), {host(5)}, {host(100), 1}}), "2 memory, 1 earlier_jobs");
}

TEST(AdmissionTest, AJobThatIsHeldBackSaysForWhomAndByHowMuch) {
  const AdmissionDecision held =
      decisions({running(host(50)), passed_over(host(70)), running(host(20)), {host(15)}}).at(1);
  EXPECT_EQ(held.wait, Waiting::Reason::earlier_jobs);
  EXPECT_EQ(held.kept_for, "passed over");
  EXPECT_EQ(held.shortfall.domain, "host");
  EXPECT_EQ(held.shortfall.needed, mib(15));
  EXPECT_EQ(held.shortfall.available, mib(10));
}

TEST(AdmissionTest, PassersLeaveRoomForOtherProcessesThatMayStay) {
  const std::vector<AdmissionCandidate> jobs{running(host(30)), passed_over(host(60)), {host(20)}};
  EXPECT_EQ(outcome(jobs, {.held = host(30), .slots = 9}), "1 memory, 2 earlier_jobs");
  EXPECT_EQ(outcome(jobs, {.held = host(50), .slots = 9}), "1 memory, 2 starts");
}

TEST(AdmissionTest, AJobThatCanNeverFitHoldsNobodyUp) {
  const std::vector<AdmissionCandidate> jobs{passed_over(host(101)), {host(100)}, {host(1)}};
  EXPECT_EQ(outcome(jobs), "0 budget_too_small, 1 starts, 2 memory");
  EXPECT_TRUE(decisions(jobs).at(2).first_in_line);
}

TEST(AdmissionTest, EachGpuHasAQueueOfItsOwn) {
  const std::vector<AdmissionCandidate> jobs{
      running(gpu("a", 60)), passed_over(gpu("a", 95)), {gpu("a", 10)}, {gpu("b", 90)}, {host(50)},
      {gpu("b", 20)}};
  EXPECT_EQ(outcome(jobs), "1 memory, 2 earlier_jobs, 3 starts, 4 starts, 5 memory");
  EXPECT_EQ(decisions(jobs).back().shortfall.domain, "b");
  EXPECT_FALSE(decisions(jobs).back().first_in_line);
}

TEST(AdmissionTest, JobsThatShareAGpuLeaveAMarginIfItIsSmall) {
  const Capacity small{.slots = 9, .gpu_margin = mib(5)};
  EXPECT_EQ(outcome({{gpu("a", 100)}}, small), "0 starts");
  EXPECT_EQ(outcome({{gpu("a", 50)}, {gpu("a", 45)}}, small), "0 starts, 1 starts");
  EXPECT_EQ(outcome({{gpu("a", 50)}, {gpu("a", 46)}}, small), "0 starts, 1 memory");
  EXPECT_FALSE(decisions({{gpu("a", 50)}, {gpu("a", 46)}}, small).back().first_in_line);
  EXPECT_EQ(outcome({{gpu("a", 50)}, {gpu("a", 50)}}, {.slots = 9, .gpu_margin = mib(7)}),
            "0 starts, 1 starts");
}

}  // namespace
}  // namespace tidepool::jobs
