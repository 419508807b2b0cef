#include "service/pipeline/run/memory_monitor.h"

#include <fmt/format.h>

#include "pool/backends/host/system.h"
#include "service/pipeline/backends/gpu_backend.h"

namespace tidepool::pipeline {

using namespace std::chrono_literals;

MemoryMonitor::MemoryMonitor(JobReservation& reservation, const Effective& effective, bool owns_process)
    : reservation_(reservation),
      owns_process_(owns_process),
      usage_(reservation.usage()),
      peak_before_job_(host::peak_resident_memory()) {
  if (const GpuBackend* backend = backend_for_engine(effective.engine)) {
    gpu_.emplace(*backend, effective.device);
  }
}

Result<> MemoryMonitor::sample() {
  const JobReservation::JobUsage before = reservation_.usage();
  Demand observed;
  if (gpu_) {
    const std::optional<Bytes> own = gpu_->sample();
    most_on_gpu_ = own && most_on_gpu_ ? std::max(own, most_on_gpu_) : std::nullopt;
    observed = {gpu_->domain(), own.value_or(before.allocated[gpu_->domain()])};
  }
  const Domain host = Domain::host();
  if (owns_process_) {
    observed = observed + Demand{host, own_memory(before.covered[host] - observed[host])};
  }
  usage_ = reservation_.charge_excess(observed, before.covered);
  had_pressure_ |= usage_.pressure;
  if (usage_.unplanned.empty()) {
    return {};
  }
  return reservation_.check_unplanned().and_then([&] { return check_machine(observed[host]); });
}

Result<> MemoryMonitor::check_machine(Bytes observed) const {
  const Domain host = Domain::host();
  const Bytes excess = usage_.unplanned[host];
  const Bytes left = excess > Bytes{} ? host::available_memory() : last_reserve;
  if (left >= last_reserve) {
    return {};
  }
  auto stopped =
      fail(errc::over_budget,
           fmt::format("the job uses {} of host memory, {} more than was planned, and the machine or its "
                       "cgroup has only {} left. It runs in {}",
                       to_string(observed), to_string(excess), to_string(left),
                       describe(reservation_.budget().snapshot(), host)));
  stopped.value().shortfall = Shortfall{host.name(), observed, observed - excess};
  return stopped;
}

Bytes MemoryMonitor::own_memory(Bytes expected) {
  const Bytes resident = host::resident_memory();
  most_resident_ = std::max(most_resident_, resident);
  const auto now = std::chrono::steady_clock::now();
  if (resident > expected && (!shared_measured_ || now - *shared_measured_ >= 1s)) {
    shared_ = resident - host::proportional_memory().value_or(resident);
    shared_measured_ = now;
  }
  return resident - shared_;
}

MemoryPeak MemoryMonitor::peak() const {
  return {usage_.peak, host::peak_resident_memory(), gpu_ ? gpu_->peak() : std::nullopt, usage_.floor};
}

std::optional<Observation> MemoryMonitor::observation(const Domain& domain) const {
  const Demand& pooled = usage_.pooled;
  if (!domain.is_host()) {
    return gpu_ && most_on_gpu_
               ? std::optional{Observation{domain, *most_on_gpu_, pooled[domain], !had_pressure_}}
               : std::nullopt;
  }
  if (!owns_process_) {
    return std::nullopt;
  }
  // The kernel's high-water mark misses no peak, but it may be from the probe, and it counts mapped GPU
  // surfaces.
  const std::optional<Bytes> exact = host::peak_resident_memory();
  const Bytes peak = !gpu_ && exact > peak_before_job_ ? *exact : most_resident_;
  const Bytes surfaces = gpu_ && gpu_->domain().is_integrated() ? pooled[gpu_->domain()] : Bytes{};
  return Observation{domain, peak, pooled[domain] - surfaces,
                     !had_pressure_ && host::swapped_memory() == Bytes{}};
}

}  // namespace tidepool::pipeline
