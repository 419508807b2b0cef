#include "service/jobs/status.h"

#include <algorithm>

namespace tidepool::jobs {
namespace {

bool shares_host(const Memory& memory) { return memory.gpu && memory.gpu->is_integrated(); }

void trim(Figures& figures, Bytes limit) {
  figures.planned = std::max(figures.floor, std::min(figures.planned, limit));
}

}  // namespace

Memory Memory::of(const Plan& plan, const Demand& planned) {
  const Demand floor = plan.floor();
  Memory memory;
  for (const auto& [domain, total] : plan.total()) {
    const Figures figures{floor[domain], planned[domain]};
    if (domain.is_host()) {
      memory.host = figures;
    } else {
      memory.device = figures;
      memory.gpu = domain;
    }
  }
  return memory;
}

Demand Memory::planned() const {
  const Demand on_host{Domain::host(), host.planned};
  return gpu ? larger_of(on_host, Demand{*gpu, device.planned}) : on_host;
}

Bytes Memory::host_peak() const {
  if (!host.observed_peak) {
    return host.accounted_peak;
  }
  return *host.observed_peak + (shares_host(*this) ? device_peak() : Bytes{});
}

Bytes Memory::device_peak() const {
  return std::max(device.accounted_peak, device.observed_peak.value_or(Bytes{}));
}

void Memory::trim_to(const Limits& limits) {
  trim(host, limits.host);
  trim(device, shares_host(*this) ? std::min(limits.device, host.planned) : limits.device);
}

bool Memory::grow(const Shortfall& shortfall, const Limits& limits) {
  const Bytes deficit = shortfall.needed - shortfall.available;
  const bool on_host = shortfall.domain == Domain::host().name();
  if (deficit == Bytes{} || (!on_host && !(gpu && gpu->name() == shortfall.domain))) {
    return false;
  }
  // One shortfall names one pool, and others may follow it. Growing by half at least keeps the reruns few.
  const Bytes step = std::max(deficit * 2, (on_host ? host : device).planned / 2);
  const auto raise = [&](Figures& figures) {
    figures.floor += deficit;
    figures.planned += step;
  };
  const Bytes before = (on_host ? host : device).planned;
  Memory original = *this;
  if (!on_host) {
    raise(device);
  }
  if (on_host || shares_host(*this)) {
    raise(host);
  }
  trim_to(limits);
  if (host.planned > limits.host || device.planned > limits.device ||
      (on_host ? host : device).planned < before + deficit) {
    *this = std::move(original);
    return false;
  }
  return true;
}

Status Status::of(const JobPlan& plan, const Demand& planned) {
  return {.effective = plan.effective, .memory = Memory::of(plan.memory, planned), .warnings = plan.warnings};
}

void Status::update(const Progress& latest) {
  progress = latest;
  memory.host.accounted_peak = latest.memory.accounted[Domain::host()];
  memory.host.observed_peak = latest.memory.process_resident;
  if (memory.gpu) {
    memory.device.accounted_peak = latest.memory.accounted[*memory.gpu];
    memory.device.observed_peak = latest.memory.device_observed;
  }
}

void Status::update(const Report& report) {
  update(report.progress);
  outputs = report.outputs;
  warnings = report.warnings;
}

}  // namespace tidepool::jobs
