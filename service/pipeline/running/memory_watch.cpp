#include "service/pipeline/running/memory_watch.h"

#include <fmt/core.h>

#include "pool/backends/host/system.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

// With less than this left to the machine or the cgroup, the kernel is about to choose a victim.
constexpr Bytes last_reserve = mib(48);

}  // namespace

MemoryWatch::MemoryWatch(Allowance& allowance, const std::string& device, bool owns_process)
    : allowance_(allowance), owns_process_(owns_process) {
  if (!device.empty()) {
    gpu_.emplace(device);
  }
}

Result<> MemoryWatch::look() {
  const Demand covered = allowance_.covered();
  Demand observed;
  if (gpu_) {
    const std::optional<Bytes> seen = gpu_->look();
    observed = {gpu_->domain(), seen ? *seen : allowance_.budget().snapshot().allocated[gpu_->domain()]};
  }
  const Domain host = Domain::host();
  if (owns_process_) {
    observed = observed + Demand{host, own_memory(covered[host] - observed[host])};
  }
  return allowance_.correct(observed, covered).and_then([&]() -> Result<> {
    const Bytes excess = allowance_.unplanned()[host];
    const Bytes left = excess > Bytes{} ? host::available_memory() : last_reserve;
    if (left >= last_reserve) {
      return {};
    }
    auto stopped =
        fail(errc::over_budget,
             fmt::format("the job uses {} of host memory, {} more than was planned, and the machine or its "
                         "cgroup has only {} left. It runs in {}",
                         to_string(observed[host]), to_string(excess), to_string(left),
                         describe(allowance_.budget().snapshot(), host)));
    stopped.value().shortfall = Shortfall{host.name(), observed[host], observed[host] - excess};
    return stopped;
  });
}

Bytes MemoryWatch::own_memory(Bytes expected) {
  const Bytes resident = host::resident_memory();
  const auto now = std::chrono::steady_clock::now();
  if (resident > expected && (!shared_measured_ || now - *shared_measured_ >= 1s)) {
    shared_ = resident - host::proportional_memory().value_or(resident);
    shared_measured_ = now;
  }
  return resident - shared_;
}

MemoryPeak MemoryWatch::peak() const {
  return {allowance_.peak(), host::peak_resident_memory(), gpu_ ? gpu_->peak() : std::nullopt,
          allowance_.floor()};
}

}  // namespace tidepool::pipeline
