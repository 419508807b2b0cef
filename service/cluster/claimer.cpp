#include "service/cluster/claimer.h"

#include <algorithm>

#include "service/jobs/remains.h"

namespace tidepool::cluster {
namespace {

using namespace std::chrono_literals;

/// Signals may be lost, and nothing announces that a lease has run out.
constexpr auto poll_interval = 1000ms;
constexpr auto roster_age = 5s;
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
  while (!stop.stop_requested()) {
    if (!claim(stop)) {
      parts_.bell.wait(poll_interval, stop);
    }
  }
}

void Claimer::take_over_until(const std::stop_token& stop) const {
  while (!stop.stop_requested()) {
    if (!take_over()) {
      Bell{}.wait(poll_interval, stop);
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

bool Claimer::claim(const std::stop_token& stop) {
  if (!parts_.presence.is_in_touch() || parts_.presence.is_drained()) {
    return false;
  }
  const Peers peers = parts_.roster.recent(roster_age);
  const NodeReport self = parts_.presence.report();
  if (!self.problem.empty() || self.jobs.size() >= self.max_jobs) {
    return false;
  }
  Offer offer{.node = parts_.leases.node(),
              .assessor = self.assessor,
              .engines = self.engines,
              .limits = self.as_bound(self.limits),
              .largest = self.as_bound(largest_stand_in(self, peers)),
              .room = self.as_bound(self.room),
              .lease = lease_};
  offer.engines.push_back(Engine::automatic);
  std::optional<Claim> claim;
  if (make_way(offer, self.jobs.empty())) {
    claim = reported(parts_.store.claim(offer));
  }
  if (!claim) {
    return false;
  }
  if (!hold(*claim) || !try_to_start(std::move(*claim), offer, stop)) {
    // Other nodes get the first chance at what went back.
    Bell{}.wait(parts_.options.fault_pause, stop);
  }
  return true;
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

bool Claimer::try_to_start(Claim claim, const Offer& offer, const std::stop_token& stop) {
  jobs::Record& record = claim.record;
  jobs::Planner& planner = parts_.scheduler.planner();
  if (const Result<> allowed = planner.check(record.request); !allowed) {
    // The node that accepted the job had nothing against it, so the cause is this one's.
    const Error& error = allowed.error();
    release(std::move(claim),
            error.retryable ? Assessments{} : Assessments{{offer.assessor, {.refusal = error.message}}},
            false);
    return !error.retryable;
  }
  const Limits limits = parts_.scheduler.budget().limits;
  Result<jobs::Status> status = planner.fit_again(record.request, limits, record.status.memory.rise(), stop);
  if (!status) {
    return deal_with(std::move(claim), status.error(), offer, stop);
  }
  if (const Limits need = floors_of(*status); !is_within(need, offer.room)) {
    if (!record.status.effective) {
      record.status = std::move(*status);
    }
    release(std::move(claim), {{offer.assessor, {need}}}, false);
    return true;
  }
  record.status = std::move(*status);
  if (parts_.presence.is_drained()) {
    release(std::move(claim), {}, false);
    return true;
  }
  if (!parts_.scheduler.take(std::move(record), limits, start_patience)) {
    parts_.presence.be_cautious();
    return false;
  }
  ++passes_;
  return true;
}

bool Claimer::deal_with(Claim claim, Error error, const Offer& offer, const std::stop_token& stop) {
  jobs::Record& record = claim.record;
  // The check finds a media root that has gone meanwhile.
  if (stop.stop_requested() || !parts_.scheduler.planner().check(record.request)) {
    release(std::move(claim), {}, false);
    return false;
  }
  const bool needs_a_gpu = error.is(errc::engine_unavailable) || error.is(errc::device_unavailable);
  const bool may_pass =
      !needs_a_gpu && (error.retryable || error.is(errc::internal) || error.is(errc::probe_failed));
  if (may_pass) {
    jobs::count_crash(record, std::move(error), parts_.options.max_crashes);
  } else if (needs_a_gpu || another_may_try(record)) {
    release(std::move(claim), {{offer.assessor, {.refusal = error.message}}}, false);
    return true;
  } else {
    record.finish(fail(std::move(error)));
  }
  const bool has_ended = is_final(record.state);
  release(std::move(claim), {}, has_ended);
  return !may_pass;
}

bool Claimer::another_may_try(const jobs::Record& record) const {
  const Result<Peers> peers = parts_.roster.read();
  Result<std::map<std::string, Standing>> standings = parts_.store.standings({record.id});
  if (!peers || !standings) {
    return true;
  }
  const Assessments& assessments = (*standings)[record.id].assessments;
  return std::ranges::any_of(*peers, [&](const Peer& peer) {
    const auto found = assessments.find(peer.report.assessor);
    return peer.name != parts_.leases.node() && peer.takes_jobs() && peer.report.has(record.request.engine) &&
           (found == assessments.end() || found->second.refusal.empty());
  });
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
  Result<> released = parts_.leases.write(record, assessments);
  if (!released && released.error().is(errc::cancelled)) {
    record.cancel();
    has_changed = true;
    released = parts_.leases.write(record);
  }
  // If the store is away, the lease runs out and the job is taken over.
  parts_.leases.forget(claim.lease);
  if (released && has_changed && parts_.options.on_change) {
    parts_.options.on_change(record);
  }
}

}  // namespace tidepool::cluster
