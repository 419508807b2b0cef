#pragma once

#include <future>
#include <list>

#include "service/node/presence.h"

namespace tidepool::cluster {

/// Takes jobs from the shared queue for this node, and takes over those of nodes that are gone.
///
/// A job is claimed by the floors in its record, and then planned again here, since its needs depend on the
/// machine. One that cannot start here after all goes back with that finding.
class Claimer {
 public:
  /// All of it must outlive the claimer.
  struct Parts {
    SharedStore& store;
    jobs::Scheduler& scheduler;
    jobs::Workers& workers;
    Roster& roster;
    Leases& leases;
    Presence& presence;
    /// The scheduler's.
    const jobs::SchedulerOptions& options;
    const OnNotice& on_notice;
    /// Rung when there may be work, or room for it.
    Bell& bell;
  };

  Claimer(Parts parts, std::chrono::milliseconds lease) : parts_(parts), lease_(lease) {}

  /// It blocks until `stop`.
  void claim_until(const std::stop_token& stop);
  /// Likewise. It may run beside the other.
  void take_over_until(const std::stop_token& stop) const;

 private:
  using Clock = std::chrono::steady_clock;

  /// `wait` is for the bell. `pause` gives other nodes the first chance at a job that went back.
  enum class Next { go_on, wait, pause };

  /// A claimed job that is being planned. It takes up a job's slot.
  struct Probe {
    Probe(Claim claimed, std::string assessor_then, const Limits& limits_then)
        : claim(std::move(claimed)), assessor(std::move(assessor_then)), limits(limits_then) {}

    Claim claim;
    std::string assessor;
    Limits limits;
    std::atomic<bool> has_ended = false;
    std::future<Result<jobs::Status>> status;
  };

  /// The other nodes that take jobs and have a job's engine. This one may be alone in lacking a mount, a
  /// codec or a route.
  struct Others {
    /// One has yet to plan the job.
    bool has_untried = false;
    /// One has not refused it.
    bool has_hope = false;
  };

  /// Empty for an error, of which `on_fault` hears now and then.
  template <class Found>
  [[nodiscard]] std::optional<Found> reported(Result<std::optional<Found>> answer) const;
  Next claim(const std::stop_token& stop);
  [[nodiscard]] bool take_over() const;
  /// Narrows an offer so that small jobs cannot keep a large one out for good. False if nothing may be
  /// claimed.
  [[nodiscard]] bool make_way(Offer& offer, bool is_idle);
  Next plan(Claim claim, const std::string& assessor, const std::stop_token& stop);
  /// Plans the job for this machine. It ends early when the lease is lost, as it is when a client cancels.
  [[nodiscard]] Result<jobs::Status> assess(const Probe& probe, const std::stop_token& stop) const;
  /// Waits for the plan, and starts the job or gives it back.
  Next conclude(std::list<Probe>::iterator probe, const std::stop_token& stop);
  /// For a job that could not be planned here.
  Next deal_with(Claim claim, Error error, const std::string& assessor, const std::stop_token& stop);
  [[nodiscard]] Others others(const jobs::Record& record) const;
  /// False if an earlier run of the job has yet to stop here. The new lease then runs out.
  [[nodiscard]] bool hold(const Claim& claim) const;
  void release(Claim claim, const Assessments& assessments, bool has_changed) const;

  const Parts parts_;
  const std::chrono::milliseconds lease_;
  /// The first job in the queue that this node could run but has no room for, and how many have passed it
  /// here.
  std::string waiting_job_;
  std::uint32_t passes_ = 0;
  std::list<Probe> probes_;
  mutable std::atomic<Clock::time_point> quiet_until_;
};

}  // namespace tidepool::cluster
