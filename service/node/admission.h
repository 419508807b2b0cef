#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "service/queue/waiting.h"

namespace tidepool::jobs {

/// How many later tasks of the same priority may take memory that a waiting task will need.
inline constexpr std::uint32_t free_passes = 3;

/// A task that is queued, or that runs on this node.
struct AdmissionCandidate {
  Demand floor;
  std::int32_t priority = 0;
  bool running = false;
  /// How many of its `free_passes` other tasks have used.
  std::uint32_t passes = 0;
  std::string job_id;
};

struct Capacity {
  Limits limits;
  /// What running tasks and all other holders have, and will not return when asked.
  Demand held;
  /// How many more tasks may run.
  std::size_t slots = 0;
  /// Tasks that share a GPU leave this much of it free, unless that is more than a sixteenth of its limit.
  Bytes gpu_margin;

  /// What is kept free on a GPU while a task runs there. It is zero for the host.
  [[nodiscard]] Bytes margin(const Domain& domain) const;
};

/// The decision on one queued task. Indexes refer to the candidates.
struct AdmissionDecision {
  std::size_t task = 0;
  /// Empty if the task may start.
  std::optional<Waiting::Reason> wait;
  /// Its floor and what is available to it, in the domain that holds it up if there is one.
  Shortfall shortfall;
  /// For `earlier_jobs`, the id of the job that the memory is kept for.
  std::string kept_for;
  /// The waiting tasks that each lose a free pass if this one starts.
  std::vector<std::size_t> passed;
  /// It is the first task that waits, and only the budget keeps it out, so it should wait in the budget's
  /// line.
  bool first_in_line = false;
};

/// Decides which queued tasks may start on one node. It is a pure computation, and reserves nothing.
///
/// A task may pass a waiting one if it and all the running tasks behind that one leave room for it. Otherwise
/// it needs a free pass. So a waiting task fits once the tasks ahead of it and at most `free_passes` others
/// have ended. A task whose floor is above a limit holds up no other.
class Admission {
 public:
  /// `tasks` are in order of arrival.
  Admission(std::vector<AdmissionCandidate> tasks, Capacity capacity);

  /// One for each queued task, in order of priority and then of arrival. Each assumes that the tasks admitted
  /// before it have started.
  [[nodiscard]] const std::vector<AdmissionDecision>& decisions() const { return decisions_; }
  /// The decision on one more task, at the end of the line.
  [[nodiscard]] AdmissionDecision judge(const AdmissionCandidate& task) const;

 private:
  struct WaitingTask {
    std::size_t index;
    /// The floors of the running tasks that are behind it in the order.
    Demand passers;
    std::uint32_t passes;
  };

  [[nodiscard]] Bytes unheld(const Domain& domain) const;
  [[nodiscard]] Bytes available(const Domain& domain) const;
  /// What one more passer may take and still leave room for `waiter`.
  [[nodiscard]] Bytes left_by(const WaitingTask& waiter, const Domain& domain) const;
  void pass_waiters(const AdmissionCandidate& task, AdmissionDecision& decision) const;
  void admit(const AdmissionCandidate& task, const AdmissionDecision& decision);

  std::vector<AdmissionCandidate> tasks_;
  Capacity capacity_;
  Demand running_;
  /// What is held by anything but these tasks.
  Demand outsiders_;
  std::vector<WaitingTask> waiters_;
  std::vector<AdmissionDecision> decisions_;
};

}  // namespace tidepool::jobs
