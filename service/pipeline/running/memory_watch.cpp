#include "service/pipeline/running/memory_watch.h"

#include <fmt/format.h>

#include "pool/backends/host/system.h"
#include "service/pipeline/engines/gpu_family.h"

namespace tidepool::pipeline {

using namespace std::chrono_literals;

MemoryWatch::MemoryWatch(Allowance& allowance, const Effective& effective, bool owns_process)
    : allowance_(allowance), owns_process_(owns_process), standing_(allowance.standing()) {
  if (const GpuFamily* family = family_with(effective.engine);
      family != nullptr && !effective.device.empty()) {
    gpu_.emplace(*family, effective.device);
  }
}

Result<> MemoryWatch::look() {
  const Allowance::Standing before = allowance_.standing();
  Demand observed;
  if (gpu_) {
    observed = {gpu_->domain(), gpu_->look().value_or(before.allocated[gpu_->domain()])};
  }
  const Domain host = Domain::host();
  if (owns_process_) {
    observed = observed + Demand{host, own_memory(before.covered[host] - observed[host])};
  }
  standing_ = allowance_.correct(observed, before.covered);
  if (standing_.unplanned.empty()) {
    return {};
  }
  return allowance_.check_unplanned().and_then([&] { return check_machine(observed[host]); });
}

Result<> MemoryWatch::check_machine(Bytes observed) const {
  const Domain host = Domain::host();
  const Bytes excess = standing_.unplanned[host];
  const Bytes left = excess > Bytes{} ? host::available_memory() : last_reserve;
  if (left >= last_reserve) {
    return {};
  }
  auto stopped =
      fail(errc::over_budget,
           fmt::format("the job uses {} of host memory, {} more than was planned, and the machine or its "
                       "cgroup has only {} left. It runs in {}",
                       to_string(observed), to_string(excess), to_string(left),
                       describe(allowance_.budget().snapshot(), host)));
  stopped.value().shortfall = Shortfall{host.name(), observed, observed - excess};
  return stopped;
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
  return {standing_.peak, host::peak_resident_memory(), gpu_ ? gpu_->peak() : std::nullopt, standing_.floor};
}

}  // namespace tidepool::pipeline
