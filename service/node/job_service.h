#pragma once

#include <functional>

#include <tidepool/pipeline/devices.h>

#include "service/node/view.h"

namespace tidepool::jobs {

/// A job that was accepted.
struct Accepted {
  Record record;
  /// The job was created by an earlier request with the same key.
  bool replayed = false;
};

/// What clients can ask of a service, whether it is alone or part of a cluster. The devices and the budget
/// are always this machine's.
///
/// Every call is thread-safe and may block on the store; `submit`, `plan` and `devices` also wait for a
/// worker.
class JobService {
 public:
  using LimitChange = std::function<Result<StatedLimits>(const StatedLimits&)>;

  virtual ~JobService() = default;

  /// If it returns a job, that job has been stored.
  [[nodiscard]] virtual Result<Accepted> submit(const Submission& submission,
                                                const std::optional<Idempotency>& key = {}) = 0;
  /// The plan as JSON.
  [[nodiscard]] virtual Result<std::string> plan(const Job& job) = 0;
  /// Waits a few seconds for a running job to stop, and returns it still running if it has not. Fails with
  /// `job_finished` when the job succeeded or failed first.
  [[nodiscard]] Result<Record> cancel(const std::string& id);
  /// Cancels the job if it is unfinished, and waits up to `patience` for it to stop.
  [[nodiscard]] virtual Result<> stop(const std::string& id, std::chrono::milliseconds patience) = 0;
  /// Forgets a job that has ended. Its files stay.
  [[nodiscard]] virtual Result<> remove(const std::string& id) = 0;
  [[nodiscard]] virtual const JobView& view() const = 0;

  /// The GPUs.
  [[nodiscard]] virtual Result<std::vector<Device>> devices() = 0;
  [[nodiscard]] virtual BudgetSnapshot budget() const = 0;
  [[nodiscard]] virtual const std::string& budget_name() const = 0;
  [[nodiscard]] virtual StatedLimits stated_limits() const = 0;
  /// Replaces the stated limits with what `change` makes of them; `change` must not call the service. No job
  /// is stopped, and a queued one that no longer fits stays queued.
  [[nodiscard]] virtual Result<> change_limits(const LimitChange& change) = 0;

  /// Refuses further jobs, starts no more, and gives the running ones `drain_timeout` to end. Then it stops
  /// them, and waits until they are stored as queued.
  virtual void drain() = 0;
};

}  // namespace tidepool::jobs
