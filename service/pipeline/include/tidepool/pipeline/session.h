#pragma once

#include <memory>
#include <optional>

#include <tidepool/pipeline/run.h>

namespace tidepool {

namespace pipeline {
struct RunContext;
class SessionState;
}  // namespace pipeline

/// One job, from its probe to its published outputs. A session plans the job, fits it to the budget if it has
/// `fit`, and runs it.
///
/// A stream can turn out to need more memory than its plan. The session then starts the job again, at most
/// eight times: with a larger floor if it was stopped for outgrowing its plan, or with lower settings if it
/// has `fit` and the larger floor is above the limit.
///
/// All calls are thread-safe. A session that was moved from can only be assigned to or destroyed.
class Session {
 public:
  /// Returns at once. The job runs on a thread of its own, and so do the callbacks of `options`.
  [[nodiscard]] static Session start(Job job, RunOptions options = {});

  /// Makes a session that has no thread. The job runs within the first call of `result`.
  explicit Session(Job job, RunOptions options = {});
  /// For the library's own programs.
  Session(Job job, RunOptions options, pipeline::RunContext context);

  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  /// Cancels the job if it is still running, and waits for it to end. Do not call it from a callback.
  ~Session();

  /// The plan of the latest run. It is empty until the job is planned.
  [[nodiscard]] std::optional<JobPlan> plan() const;
  /// The progress of the latest run, so it returns to zero when the job starts again.
  [[nodiscard]] Progress progress() const;
  /// Whether the job has ended in any way, so that `result` returns at once.
  [[nodiscard]] bool has_ended() const;
  /// Asks the job to end with `cancelled`, and returns at once. A job that is already publishing succeeds.
  void cancel();
  /// Waits for the job to end, and returns the same result each time. If a callback has thrown an exception,
  /// this throws it. Do not call it from a callback.
  [[nodiscard]] Result<Report> result();

 private:
  explicit Session(std::unique_ptr<pipeline::SessionState> state);

  std::unique_ptr<pipeline::SessionState> state_;
};

}  // namespace tidepool
