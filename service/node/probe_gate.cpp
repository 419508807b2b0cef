#include "service/node/probe_gate.h"

#include <algorithm>

#include "pool/backends/cuda/inventory.h"
#include "pool/backends/drm/render_node.h"
#include "pool/backends/nvdec/capability_probe.h"
#include "service/pipeline/probe_limit.h"

namespace tidepool::jobs {
namespace {

/// Running pools return their loans in much less time than this.
constexpr std::chrono::seconds recall_wait{1};

/// What loading NVIDIA's driver takes of each GPU.
constexpr Bytes nvidia_driver_bytes = mib(4);

Demand nvidia_demand(const std::vector<Domain>& gpus) {
  Demand sum;
  Bytes host;
  for (const Domain& gpu : gpus) {
    const bool surveyed = nvdec::has_cached_probe(gpu.name());
    sum = sum + Demand{gpu, surveyed ? nvidia_driver_bytes : nvdec::probe_context_bytes};
    host = std::max(host, nvdec::driver_host_bytes + (surveyed ? Bytes{} : nvdec::context_host_bytes));
  }
  return sum + Demand{Domain::host(), host};
}

/// As much of `demand` as the limits allow beside `held`.
Demand part_that_fits(const Demand& demand, const Limits& limits, const Demand& held) {
  Demand part;
  for (const auto& [domain, bytes] : demand) {
    part = part + Demand::only_in(domain, std::min(bytes, limits.of(domain) - held[domain]));
  }
  return part;
}

}  // namespace

ProbeCost ProbeCost::here() {
  ProbeCost cost{.host = pipeline::probe_process_bytes + pipeline::usual_probe_room,
                 .host_for_gpus = mib(48),
                 .device = mib(72),
                 .host_for_addresses = mib(14)};
  for (const drm::RenderNode& node : drm::render_nodes()) {
    cost.gpus.push_back(drm::domain_of(node.path));
  }
  for (const cuda::NvidiaGpu& gpu : cuda::installed_gpus()) {
    cost.nvidia_gpus.push_back(gpu.domain());
  }
  return cost;
}

std::vector<Domain> ProbeCost::all_gpus() const {
  std::vector<Domain> all = gpus;
  all.insert(all.end(), nvidia_gpus.begin(), nvidia_gpus.end());
  return all;
}

Demand ProbeCost::demand(bool tries_gpus) const {
  Demand sum{Domain::host(), host};
  if (tries_gpus && !gpus.empty()) {
    sum = sum + Demand{Domain::host(), host_for_gpus};
    for (const Domain& gpu : gpus) {
      sum = sum + Demand{gpu, device};
    }
  }
  return tries_gpus ? sum + nvidia_demand(nvidia_gpus) : sum;
}

ProbeGate::Pass::~Pass() {
  share_.reset();
  gate_.on_release_();
  const std::scoped_lock lock{gate_.mutex_};
  --gate_.inside_;
  gate_.left_.notify_all();
}

ProbeGate::Pass ProbeGate::enter(const Demand& demand, const std::stop_token& stop) {
  std::optional<Reservation> share;
  const auto keep = [&](Result<Reservation> reserved) {
    if (reserved) {
      share = std::move(*reserved);
    }
    return share.has_value();
  };
  std::unique_lock lock{mutex_};
  // Overlapping probes could keep a job that needs nearly the whole budget waiting for ever.
  left_.wait_for(lock, stop, patience_, [&] {
    return inside_ == 0 || demand.empty() || (budget_.snapshot().waiters.empty() && keep(reserve(demand)));
  });
  if (!share) {
    keep(take_what_there_is(demand, stop));
  }
  ++inside_;
  return {*this, std::move(share)};
}

Result<Reservation> ProbeGate::reserve_whole(const Demand& demand, const std::stop_token& stop) {
  return reserve(demand, {patience_, stop});
}

Result<Reservation> ProbeGate::reserve(const Demand& demand, const Wait& wait) {
  return budget_.reserve({"a probe of an input or a GPU", demand}, wait);
}

Result<Reservation> ProbeGate::take_what_there_is(const Demand& demand, const std::stop_token& stop) {
  const BudgetSnapshot now = budget_.snapshot();
  const Demand free = part_that_fits(demand, now.limits, now.reserved);
  const Demand with_loans = part_that_fits(demand, now.limits, now.floors);
  if (with_loans != free) {
    if (Result<Reservation> recalled = reserve(with_loans, {recall_wait, stop})) {
      return recalled;
    }
  }
  return reserve(free);
}

}  // namespace tidepool::jobs
