#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "service/queue/waiting.h"

/// Which queued jobs may start. It is a pure function: the scheduler does the reserving.
namespace tidepool::jobs {

/// How many later jobs of its own priority may take memory that a waiting job will need.
inline constexpr std::uint32_t free_passes = 3;

/// A job that is queued or running.
struct Contender {
  Demand floor;
  std::int32_t priority = 0;
  bool running = false;
  /// How many of `free_passes` have been used on it.
  std::uint32_t passes = 0;
};

struct Capacity {
  Limits limits;
  /// What the running jobs and everyone else hold, and will not hand back when asked.
  Demand held;
  /// How many more jobs may run.
  std::size_t slots = 0;
  /// Jobs that share a GPU leave this much of it free, unless that is more than a sixteenth of its limit.
  Bytes gpu_margin;
};

/// What is kept free on a GPU with that limit, while a job runs there.
[[nodiscard]] Bytes margin_on_gpu(Bytes gpu_margin, Bytes limit);

/// What becomes of one queued job. Jobs are named by their index among the contenders.
struct Verdict {
  std::size_t job = 0;
  /// Empty when it may start.
  std::optional<Waiting::Reason> wait;
  /// Its floor and what it may have, in the domain that holds it up if one does.
  Shortfall shortfall;
  /// For `earlier_jobs`, the job that the memory is kept for.
  std::size_t kept_for = 0;
  /// The jobs on which it uses a free pass by starting.
  std::vector<std::size_t> passed;
  /// It is the first that waits, and only the budget keeps it out, so it should hold a place in line there.
  bool first_in_line = false;
};

/// `jobs` are in order of arrival. The verdicts are in order of priority and then of arrival, and each
/// assumes that the jobs which were let in before it have started.
///
/// A job may pass one that waits while all the running jobs behind that one, and itself, leave room for it;
/// otherwise it needs a free pass. So once the jobs ahead of it and at most `free_passes` others have ended,
/// a waiting job fits. One whose floor is above a limit holds nobody up.
[[nodiscard]] std::vector<Verdict> decide(std::span<const Contender> jobs, const Capacity& capacity);

}  // namespace tidepool::jobs
