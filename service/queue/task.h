#pragma once

#include <map>

#include "service/queue/record.h"

namespace tidepool::jobs {

/// A job has tasks, numbered from zero, and tasks are what nodes lease. At present each job has one task.
struct TaskId {
  std::string job_id;
  std::uint32_t number = 0;

  auto operator<=>(const TaskId&) const = default;
};

/// One node's exclusive right to a task. Each claim of a task has a higher number than the last, and a write
/// under an older one fails with `lease_lost`. An expired lease stays valid until a node takes the task over.
struct Lease {
  TaskId task;
  /// Empty if no node holds the task.
  std::string node;
  std::int64_t claim = 0;

  bool operator==(const Lease&) const = default;
};

/// The memory that must be reserved before a task starts. It is zero for a task that has not been planned.
struct TaskNeed {
  Limits floors;
  /// The GPU that the plan chose, as the machine that made the plan names it.
  std::optional<Domain> gpu;

  [[nodiscard]] static TaskNeed of(const Status& status) {
    return {{status.memory.host.floor, status.memory.device.floor}, status.memory.gpu};
  }
  [[nodiscard]] Demand demand() const { return Memory{{floors.host}, {floors.device}, gpu}.floor(); }
};

/// What a node found when it planned a task for its own hardware and then returned it to the queue.
struct NodeAssessment {
  TaskNeed need;
  /// Why the node cannot run the task with any budget; empty if it can.
  std::string refusal;
};

/// Keyed by `NodeReport::assessment_key`.
using Assessments = std::map<std::string, NodeAssessment>;

/// A unit of work of an unfinished job.
struct Task {
  Lease lease;
  /// The job's place in the order of arrival.
  std::int64_t sequence = 0;
  std::int32_t priority = 0;
  /// Tasks that agree in these three fields have the same shape: any node can run all of them or none.
  Engine engine = Engine::automatic;
  TaskNeed need;
  Assessments assessments;
  /// A client has cancelled the job while the task ran.
  bool cancelling = false;
  /// The latest `LeaseRenewal::progress` under the present lease.
  std::string progress;

  [[nodiscard]] const TaskId& id() const { return lease.task; }
};

/// A task that the caller has leased, with its job.
struct ClaimedTask {
  Task task;
  Record record;
};

/// The queued tasks of one shape.
struct TaskGroup {
  /// Has the shape and the job id of one of the tasks, and nothing else.
  Task sample;
  std::size_t count = 0;
  Time oldest;
};

}  // namespace tidepool::jobs
