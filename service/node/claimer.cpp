#include "service/node/claimer.h"

#include <algorithm>

#include "service/common/sleep.h"
#include "service/node/remains.h"
#include "service/pipeline/storage/address.h"
#include "service/pipeline/storage/errors.h"

namespace tidepool::cluster {
namespace {

using namespace std::chrono_literals;

/// Signals may be lost, and nothing announces that a lease has run out.
constexpr auto poll_interval = 1000ms;
constexpr auto roster_age_for_claims = 5s;
/// Long enough for the budget to recall what it has lent.
constexpr auto start_patience = 3s;
constexpr auto quiet_time = 1min;

}  // namespace

template <class Found>
std::optional<Found> Claimer::reported(Result<std::optional<Found>> answer) const {
  if (answer) {
    return std::move(*answer);
  }
  const Clock::time_point now = Clock::now();
  if (now >= quiet_until_.load() && parts_.options.on_fault) {
    quiet_until_ = now + quiet_time;
    parts_.options.on_fault(answer.error());
  }
  return std::nullopt;
}

void Claimer::claim_until(const std::stop_token& stop) {
  while (!stop.stop_requested() || !probes_.empty()) {
    const auto ended = std::ranges::find_if(
        probes_, [&](const Probe& probe) { return probe.has_ended || stop.stop_requested(); });
    const Next next = ended == probes_.end() ? claim(stop) : conclude(ended, stop);
    if (next == Next::wait) {
      parts_.bell.wait(poll_interval, stop);
    } else if (next == Next::pause) {
      sleep_unless_stopped(parts_.options.fault_pause, stop);
    }
  }
}

void Claimer::take_over_until(const std::stop_token& stop) const {
  while (!stop.stop_requested()) {
    if (!take_over()) {
      sleep_unless_stopped(poll_interval, stop);
    }
  }
}

bool Claimer::take_over() const {
  // Out of touch, it might take its own jobs from itself. Without its files, it could not clear up.
  if (!parts_.presence.is_in_touch() || parts_.scheduler.board().obstacle()) {
    return false;
  }
  std::optional<Claim> claim = reported(parts_.store.take_over(parts_.leases.node(), lease_));
  if (!claim || !hold(*claim)) {
    return false;
  }
  const bool ran = claim->record.state == jobs::State::running;
  if (ran) {
    jobs::recover(parts_.workers, claim->record, parts_.options.max_interruptions);
  }
  release(std::move(*claim), {}, ran);
  return true;
}

Claimer::Next Claimer::claim(const std::stop_token& stop) {
  if (!parts_.presence.is_in_touch() || parts_.presence.is_drained()) {
    return Next::wait;
  }
  const Peers peers = parts_.roster.recent(roster_age_for_claims);
  const NodeReport self = parts_.presence.report();
  const std::size_t busy = self.jobs.size() + probes_.size();
  if (!self.problem.empty() || busy >= self.max_jobs) {
    return Next::wait;
  }
  Offer offer{.node = parts_.leases.node(),
              .assessor = self.assessor,
              .engines = self.engines,
              .limits = self.as_bound(self.limits),
              .largest = self.as_bound(largest_stand_in(self, peers)),
              .room = self.as_bound(self.room),
              .lease = lease_};
  offer.engines.push_back(Engine::automatic);
  for (const Probe& probe : probes_) {
    const Limits floors = floors_of(probe.claim.record.status);
    offer.room = {offer.room.host - floors.host, offer.room.device - floors.device};
  }
  std::optional<Claim> claim;
  if (make_way(offer, busy == 0)) {
    claim = reported(parts_.store.claim(offer));
  }
  if (!claim) {
    return Next::wait;
  }
  return hold(*claim) ? plan(std::move(*claim), offer.assessor, stop) : Next::pause;
}

bool Claimer::make_way(Offer& offer, bool is_idle) {
  std::optional<Candidate> first;
  if (!is_idle) {
    Offer if_idle = offer;
    if_idle.room = offer.limits;
    first = reported(parts_.store.peek(if_idle));
    if (!first) {
      return false;
    }
  }
  if (!first || is_within(first->need, offer.room)) {
    waiting_job_.clear();
    return true;
  }
  if (std::exchange(waiting_job_, first->job_id) != first->job_id) {
    passes_ = 0;
  }
  offer.least_priority = first->priority;
  return passes_ < jobs::free_passes;
}

Claimer::Next Claimer::plan(Claim claim, const std::string& assessor, const std::stop_token& stop) {
  if (const Result<> allowed = parts_.scheduler.planner().check(claim.record.request); !allowed) {
    // The node that accepted the job had nothing against it, so the cause is this one's.
    const Error& error = allowed.error();
    release(std::move(claim),
            error.retryable ? Assessments{} : Assessments{{assessor, {.refusal = error.message}}}, false);
    return error.retryable ? Next::pause : Next::go_on;
  }
  const auto probe =
      probes_.emplace(probes_.end(), std::move(claim), assessor, parts_.scheduler.budget().limits);
  const auto work = [this, probe, stop] {
    Result<jobs::Status> status = assess(*probe, stop);
    probe->has_ended = true;
    parts_.bell.ring();
    return status;
  };
  // A server may be slow, and other jobs should not wait for it. With no thread to be had they do.
  const bool is_remote = pipeline::has_addresses(probe->claim.record.request);
  probe->status =
      std::async(is_remote ? std::launch::async | std::launch::deferred : std::launch::deferred, work);
  return probe->status.wait_for(0s) == std::future_status::deferred ? conclude(probe, stop) : Next::go_on;
}

Result<jobs::Status> Claimer::assess(const Probe& probe, const std::stop_token& stop) const {
  std::stop_source halt;
  const auto give_up = [&] { halt.request_stop(); };
  const std::stop_callback at_stop{stop, give_up};
  const std::stop_callback at_loss{parts_.leases.when_lost(probe.claim.lease), give_up};
  const jobs::Record& record = probe.claim.record;
  // Outputs that an earlier run may have published are for the next run to look at.
  const jobs::Refit how{probe.limits, record.status.memory.rise(), !record.publication};
  return parts_.scheduler.planner().refit(record.request, how, halt.get_token());
}

Claimer::Next Claimer::conclude(std::list<Probe>::iterator probe, const std::stop_token& stop) {
  Result<jobs::Status> status = probe->status.get();
  Claim claim = std::move(probe->claim);
  const std::string assessor = probe->assessor;
  const Limits limits = probe->limits;
  probes_.erase(probe);
  if (!status) {
    return deal_with(std::move(claim), status.error(), assessor, stop);
  }
  jobs::Record& record = claim.record;
  const NodeReport self = parts_.presence.report();
  const Limits need = floors_of(*status);
  if (!is_within(need, self.as_bound(self.room)) || parts_.presence.is_drained() || stop.stop_requested()) {
    if (!record.status.effective) {
      record.status = std::move(*status);
    }
    release(std::move(claim), {{assessor, {need}}}, false);
    return Next::go_on;
  }
  record.status = std::move(*status);
  if (!parts_.scheduler.take(std::move(record), limits, start_patience)) {
    parts_.presence.be_cautious();
    return Next::pause;
  }
  ++passes_;
  return Next::go_on;
}

Claimer::Next Claimer::deal_with(Claim claim, Error error, const std::string& assessor,
                                 const std::stop_token& stop) {
  jobs::Record& record = claim.record;
  const auto give_back = [&](const Assessments& assessments, Next next) {
    release(std::move(claim), assessments, false);
    return next;
  };
  if (parts_.leases.when_lost(claim.lease).stop_requested()) {
    return give_back({}, Next::go_on);
  }
  // The check finds a media root that has gone meanwhile. A large header waits until the node has room to
  // read it.
  if (stop.stop_requested() || error.is(errc::budget_busy) ||
      !parts_.scheduler.planner().check(record.request)) {
    return give_back({}, Next::pause);
  }
  const bool may_pass = error.retryable || error.is(errc::internal) || error.is(errc::probe_failed);
  if (needs_other_hardware(error) || error.is(errc::budget_too_small) ||
      (!may_pass && others(record).has_hope)) {
    return give_back({{assessor, {.refusal = error.message}}}, Next::go_on);
  }
  error.message.insert(0, "on node " + parts_.leases.node() + ": ");
  if (error.is(errc::remote_unavailable) && others(record).has_untried) {
    record.previous_error = std::move(error);
    return give_back({{assessor, {}}}, Next::pause);
  }
  if (may_pass) {
    jobs::count_crash(record, std::move(error), parts_.options.max_crashes);
  } else {
    record.finish(fail(std::move(error)));
  }
  const bool has_ended = is_final(record.state);
  release(std::move(claim), {}, has_ended);
  return may_pass ? Next::pause : Next::go_on;
}

Claimer::Others Claimer::others(const jobs::Record& record) const {
  const Result<Peers> peers = parts_.roster.read();
  Result<std::map<std::string, Standing>> standings = parts_.store.standings({record.id});
  if (!peers || !standings) {
    return {true, true};
  }
  const Assessments& assessments = (*standings)[record.id].assessments;
  Others others;
  for (const Peer& peer : *peers) {
    if (peer.name != parts_.leases.node() && peer.takes_jobs() && peer.report.has(record.request.engine)) {
      const auto found = assessments.find(peer.report.assessor);
      others.has_untried |= found == assessments.end();
      others.has_hope |= found == assessments.end() || found->second.refusal.empty();
    }
  }
  return others;
}

bool Claimer::hold(const Claim& claim) const {
  if (parts_.leases.add(claim.lease)) {
    return true;
  }
  parts_.scheduler.confirm(claim.lease.job_id);
  if (claim.record.state == jobs::State::queued) {
    (void)parts_.store.release(claim.lease, claim.record, {});
  }
  return false;
}

void Claimer::release(Claim claim, const Assessments& assessments, bool has_changed) const {
  jobs::Record& record = claim.record;
  const jobs::State intended = record.state;
  const Result<> released = parts_.leases.write(record, assessments);
  // If the store is away, the lease runs out and the job is taken over.
  parts_.leases.forget(claim.lease);
  for (const auto& [assessor, found] : released ? assessments : Assessments{}) {
    if (!found.refusal.empty()) {
      parts_.on_notice({"job_refused", "it is left to other nodes: " + found.refusal, record.id});
    }
  }
  if (released && (has_changed || record.state != intended) && parts_.options.on_change) {
    parts_.options.on_change(record);
  }
}

}  // namespace tidepool::cluster
