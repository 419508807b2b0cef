#include "api/cli/output/crash_report.h"

#include <thread>

#include <gmock/gmock.h>
#include <unistd.h>

namespace tidepool::cli {
namespace {

using testing::ExitedWithCode;

class CrashReportDeathTest : public testing::Test {
 protected:
  CrashReportDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

CrashReport::ErrorJson stage(const char* name) {
  return [name](const Error& error) { return wire::json::object{{name, error.code}}; };
}

unsigned descend(unsigned depth) { return depth == 0 ? 0 : descend(depth - 1) + depth; }

void abort_on_another_thread() {
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  CrashReport report{stage("planning")};
  report.update(stage("running"));
  std::thread{[] { std::abort(); }}.join();
}

void overflow_the_stack() {
  const CrashReport report{{}};
  descend(~0U);
}

void abort_afterwards() {
  {
    const CrashReport report{{}};
  }
  std::abort();
}

TEST_F(CrashReportDeathTest, ACrashOnAnyThreadPrintsTheLatestJson) {
  EXPECT_EXIT(abort_on_another_thread(), ExitedWithCode(1), R"("running": "worker_crashed".*SIGABRT)");
}

TEST_F(CrashReportDeathTest, AStackOverflowIsReported) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer's own record of the calls overflows first";
#endif
  EXPECT_EXIT(overflow_the_stack(), ExitedWithCode(1), "SIGSEGV.*worker_crashed");
}

TEST_F(CrashReportDeathTest, TheHandlersAreRemovedWithTheReport) {
  EXPECT_EXIT(abort_afterwards(), testing::KilledBySignal(SIGABRT), "");
}

}  // namespace
}  // namespace tidepool::cli
