// Tests the capability probe on the fake driver, while other memory on the GPU is in use or changes.

#include "pool/backends/nvdec/capability_probe.h"

#include <cstdlib>
#include <iostream>

#include <gtest/gtest.h>

#include "tests/support/cuda/fake_driver.h"
#include "tests/support/environment.h"
#include "tests/support/service/scratch.h"

namespace tidepool::nvdec {
namespace {

using namespace test;

std::string probe_first_gpu(const FakeCudaDriver::Settings& settings, bool with_own_context) {
  const ScratchFolder shared;
  const Variable folder{"TIDEPOOL_BUDGET_DIR", shared.path().string()};
  FakeCudaDriver::find()->configure(settings);
  const auto own = with_own_context ? cuda::Context::primary() : fail(Error{});
  const cuda::NvidiaGpu gpu = must(cuda::usable_gpus()).front();
  const Bytes context = must(probe_capabilities(gpu)).context;
  return std::to_string(context.count() / mib(1).count()) +
         (has_cached_probe(gpu.uuid) ? " MiB, cached" : " MiB");
}

/// Probes in a new process, because each process caches its results.
void expect_probe(const std::string& outcome, const FakeCudaDriver::Settings& settings,
                  bool with_own_context = false) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((std::cerr << probe_first_gpu(settings, with_own_context), std::_Exit(0)),
              testing::ExitedWithCode(0), "^" + outcome + "$");
}

std::vector<FakeCudaDriver::Process> another_process(Bytes bytes) { return {{7, bytes.count()}}; }

TEST(NvdecCapabilityProbe, IsCachedIfOtherProcessesDoNotChangeTheirUsage) {
  expect_probe("544 MiB, cached", {.other_processes = another_process(gib(1))});
  expect_probe("544 MiB, cached", {.process_number = 0, .other_processes = another_process(gib(1))});
}

TEST(NvdecCapabilityProbe, IgnoresWhatAnotherProcessAllocatesOrFreesMeanwhile) {
  expect_probe("544 MiB", {.later_processes = another_process(gib(4))});
  expect_probe("768 MiB", {.process_number = 0, .later_processes = another_process(gib(4))});
  expect_probe("768 MiB", {.process_number = 0,
                           .other_processes = another_process(mib(500)),
                           .later_processes = another_process({})});
}

TEST(NvdecCapabilityProbe, UsesTheDefaultIfTheProgramAlreadyHasAContext) {
  expect_probe("768 MiB", {}, true);
}

}  // namespace
}  // namespace tidepool::nvdec
