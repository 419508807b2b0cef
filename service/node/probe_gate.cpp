#include "service/node/probe_gate.h"

#include <algorithm>

#include "service/pipeline/backends/gpu_vendor.h"
#include "service/pipeline/probe_limit.h"

namespace tidepool::jobs {
namespace {

/// Running pools return their loans in much less time than this.
constexpr std::chrono::seconds recall_wait{1};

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
  return {.host = pipeline::probe_process_bytes + pipeline::usual_probe_room,
          .device = pipeline::encoder_probe_device_bytes,
          .gpus = pipeline::installed_gpu_domains(),
          .for_gpus = pipeline::gpu_probe_demand,
          .host_for_urls = mib(14)};
}

Demand ProbeCost::demand(bool tries_gpus) const {
  return Demand{Domain::host(), host} + (tries_gpus && for_gpus ? for_gpus() : Demand{});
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
