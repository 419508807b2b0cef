#include "service/queue/status.h"

#include <algorithm>

namespace tidepool::jobs {
namespace {

bool shares_host(const Memory& memory) { return memory.gpu && memory.gpu->is_integrated(); }

void trim(MemoryFigures& figures, Bytes limit) {
  figures.planned = std::max(figures.floor, std::min(figures.planned, limit));
}

void raise_floor(MemoryFigures& figures, Bytes step) {
  figures.floor += step;
  figures.planned += step;
  figures.unplanned_growth += step;
}

}  // namespace

Memory Memory::of(const JobPlan& plan, const Demand& planned) {
  const Demand floor = plan.memory.floor();
  Memory memory;
  for (const auto& [domain, total] : plan.memory.total()) {
    const MemoryFigures figures{.floor = floor[domain],
                                .planned = planned[domain],
                                .basis = domain.is_host() ? plan.host_basis : plan.device_basis};
    if (domain.is_host()) {
      memory.host = figures;
    } else {
      memory.device = figures;
      memory.gpu = domain;
    }
  }
  return memory;
}

Demand Memory::floor() const {
  const Demand on_host{Domain::host(), host.floor};
  return gpu ? larger_of(on_host, Demand{*gpu, device.floor}) : on_host;
}

std::optional<Shortfall> Memory::lack(const Limits& limits) const {
  if (gpu && device.floor > limits.device) {
    return Shortfall{gpu->name(), device.floor, limits.device};
  }
  if (host.floor > limits.host) {
    return Shortfall{Domain::host().name(), host.floor, limits.host};
  }
  return std::nullopt;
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

void Memory::grow(const Demand& needed) {
  raise_floor(host, needed[Domain::host()] - host.floor);
  if (gpu) {
    raise_floor(device, needed[*gpu] - device.floor);
  }
}

void Memory::grow(const Shortfall& shortfall) {
  if (shortfall.domain == Domain::host().name()) {
    grow(Demand{Domain::host(), shortfall.needed});
  } else if (gpu && gpu->name() == shortfall.domain) {
    grow(floor() + Demand{*gpu, shortfall.needed - device.floor});
  }
}

void Memory::add(const UnplannedGrowth& growth) {
  raise_floor(host, growth.host);
  raise_floor(device, growth.device);
}

Status Status::of(const JobPlan& plan, const Demand& planned) {
  return {.effective = plan.effective,
          .memory = Memory::of(plan, planned),
          .warnings = plan.warnings,
          .input = plan.input};
}

void Status::update(const Progress& latest) {
  progress = latest;
  memory.grow(latest.memory.floor);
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

void Status::merge(Status latest) {
  for (const auto side : {&Memory::host, &Memory::device}) {
    MemoryFigures& figures = latest.memory.*side;
    const MemoryFigures& known = memory.*side;
    figures.unplanned_growth = known.unplanned_growth + (figures.floor - known.floor);
    figures.basis = figures.floor < known.floor ? known.basis : figures.basis;
    figures.floor = std::max(figures.floor, known.floor);
    figures.planned = std::max(figures.planned, known.planned);
  }
  latest.memory.gpu = memory.gpu;
  if (effective && latest.effective && !effective->adjustments.empty()) {
    latest.effective->reason = effective->reason;
    latest.effective->adjustments = effective->adjustments;
    std::ranges::copy_if(warnings, std::back_inserter(latest.warnings),
                         [](const Warning& warning) { return warning.code == warning::settings_lowered; });
  }
  *this = std::move(latest);
}

}  // namespace tidepool::jobs
