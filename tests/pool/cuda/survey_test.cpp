// What a survey makes of other uses of the GPU, on the stand-in driver.

#include "pool/backends/nvdec/survey.h"

#include <cstdlib>
#include <iostream>

#include <gtest/gtest.h>

#include "tests/support/cuda/stand_in.h"
#include "tests/support/environment.h"
#include "tests/support/service/scratch.h"

namespace tidepool::nvdec {
namespace {

using namespace test;

std::string survey_first_gpu(const StandIn::Settings& settings, bool with_own_context) {
  const ScratchFolder shared;
  const Variable folder{"TIDEPOOL_BUDGET_DIR", shared.path().string()};
  StandIn::find()->configure(settings);
  const auto own = with_own_context ? cuda::Context::primary() : fail(Error{});
  const cuda::Gpu gpu = must(cuda::usable_gpus()).front();
  const Bytes context = must(survey(gpu)).context;
  return std::to_string(context.count() / mib(1).count()) + (is_surveyed(gpu.uuid) ? " MiB, kept" : " MiB");
}

/// In a new process, since a process remembers its surveys.
void expect_survey(const std::string& outcome, const StandIn::Settings& settings,
                   bool with_own_context = false) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((std::cerr << survey_first_gpu(settings, with_own_context), std::_Exit(0)),
              testing::ExitedWithCode(0), "^" + outcome + "$");
}

std::vector<StandIn::Process> stranger(Bytes bytes) { return {{7, bytes.count()}}; }

TEST(Survey, IsKeptWhileOthersHoldStill) {
  expect_survey("544 MiB, kept", {.other_processes = stranger(gib(1))});
  expect_survey("544 MiB, kept", {.process_number = 0, .other_processes = stranger(gib(1))});
}

TEST(Survey, DoesNotTakeWhatAnotherProcessAllocatesOrFreesForTheContexts) {
  expect_survey("544 MiB", {.later_processes = stranger(gib(4))});
  expect_survey("768 MiB", {.process_number = 0, .later_processes = stranger(gib(4))});
  expect_survey(
      "768 MiB",
      {.process_number = 0, .other_processes = stranger(mib(500)), .later_processes = stranger({})});
}

TEST(Survey, DoesNotTakeTheProgramsOwnMemoryForTheContexts) { expect_survey("768 MiB", {}, true); }

}  // namespace
}  // namespace tidepool::nvdec
