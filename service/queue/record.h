#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "service/queue/outbox.h"
#include "service/queue/status.h"
#include "service/queue/submission.h"
#include "service/queue/waiting.h"

namespace tidepool::jobs {

/// A job goes from `queued` to `running`, perhaps back again, and ends in one of the other three.
enum class State { queued, running, succeeded, failed, cancelled };

[[nodiscard]] std::span<const std::string_view> names_of(State);
[[nodiscard]] inline bool is_final(State state) { return state != State::queued && state != State::running; }

/// A job and its history.
struct Record {
  std::string id;
  State state = State::queued;
  Job request;
  Labels labels;
  std::optional<Webhook> webhook;
  Status status;
  /// Set from the moment that a run starts to publish until the outcome is known, so that its work is not
  /// lost if it dies meanwhile. Clients see neither this nor `cancelling`.
  std::optional<Publication> publication;
  /// A client has cancelled the job, and its worker has yet to stop.
  bool cancelling = false;
  /// Set when the job failed or was cancelled.
  std::optional<Error> error;
  /// Why the last run that did not end the job was cut short.
  std::optional<Error> previous_error;
  /// Computed for each request, and not stored.
  std::optional<Waiting> waiting;
  /// How often the job was started, how many of those runs' workers died or hung, and how many runs ended
  /// because the service died.
  std::uint32_t attempts = 0;
  std::uint32_t crashes = 0;
  std::uint32_t interruptions = 0;
  /// How many runs ended because they needed a larger floor. Clients do not see this.
  std::uint32_t reruns = 0;
  /// The node of the latest run; empty on a service that is not part of a cluster.
  std::string node;
  Time created_at;
  std::optional<Time> started_at;
  std::optional<Time> finished_at;

  /// A queued job with a new random id.
  [[nodiscard]] static Record create(Job request);
  [[nodiscard]] static Record submitted(Submission submission);

  void start();
  /// Returns the job to `queued`, and drops the progress of the run that ended.
  void requeue(Error why);
  /// Moves the job to `succeeded`, `cancelled` or `failed`, according to `outcome`.
  void finish(const Result<>& outcome);
  void cancel();

  /// Whether `fit` has lowered its settings.
  [[nodiscard]] bool is_adjusted() const {
    return status.effective && !status.effective->adjustments.empty();
  }
};

}  // namespace tidepool::jobs
