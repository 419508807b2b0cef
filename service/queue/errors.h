#pragma once

#include <cstddef>

#include "service/common/errors.h"
#include "service/pipeline/storage/errors.h"

namespace tidepool::errc {
/// An unfinished job writes the same file.
inline constexpr ErrorKind output_conflict{"output_conflict"};
inline constexpr ErrorKind job_not_found{"job_not_found"};
inline constexpr ErrorKind invalid_query{"invalid_query"};
inline constexpr ErrorKind invalid_idempotency_key{"invalid_idempotency_key"};
/// The job cannot be cancelled, because it has already succeeded or failed.
inline constexpr ErrorKind job_finished{"job_finished"};
/// The job cannot be deleted, because it is still queued or running.
inline constexpr ErrorKind job_unfinished{"job_unfinished"};
/// The idempotency key was used for another job.
inline constexpr ErrorKind idempotency_conflict{"idempotency_conflict"};
inline constexpr ErrorKind queue_full{"queue_full", true};
inline constexpr ErrorKind webhook_not_allowed{"webhook_not_allowed"};
/// Reading the input crashed or hung its worker.
inline constexpr ErrorKind probe_failed{"probe_failed"};
/// The worker, or the service itself, died while the job ran.
inline constexpr ErrorKind worker_crashed{"worker_crashed", true};
inline constexpr ErrorKind shutting_down{"shutting_down", true};
/// The media root is gone, or cannot be entered.
inline constexpr ErrorKind media_root_unavailable{"media_root_unavailable", true};
inline constexpr ErrorKind store_failed{"store_failed", true};
/// Another node has taken the job over, or a client has cancelled it before it started.
inline constexpr ErrorKind lease_lost{"lease_lost"};
inline constexpr ErrorKind node_not_found{"node_not_found"};
inline constexpr ErrorKind node_name_taken{"node_name_taken"};
}  // namespace tidepool::errc

namespace tidepool::jobs {

[[nodiscard]] inline Error cancelled() { return fail(errc::cancelled, "the job was cancelled").value(); }

[[nodiscard]] inline Error shutting_down() {
  return fail(errc::shutting_down, "the service is shutting down").value();
}

[[nodiscard]] inline Error queue_full(std::size_t max_queued) {
  return fail(errc::queue_full, "the queue is full: max_queued is " + std::to_string(max_queued)).value();
}

}  // namespace tidepool::jobs
