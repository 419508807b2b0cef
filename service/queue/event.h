#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "service/queue/clock.h"

namespace tidepool::jobs {

inline constexpr std::int64_t events_kept = 10'000;

/// Something that happened to a job.
struct JobEvent {
  /// Stored events are numbered from 1, with no gaps. Progress events are not stored, and have no id.
  std::optional<std::int64_t> id;
  /// `job.` and the new state, `job.deleted` or `job.progress`.
  std::string type;
  Time time;
  std::string job_id;
  /// The job as it then was, as JSON on one line.
  std::string job;

  /// The whole event, as JSON on one line.
  [[nodiscard]] std::string json() const;
};

}  // namespace tidepool::jobs
