#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "service/queue/record.h"

namespace tidepool::jobs {

/// The latest comes first. `finished` lists only the jobs that have ended.
enum class JobOrder { created, finished };

/// Selects the jobs that pass every filter that is given.
struct JobQuery {
  /// The job must be in one of these states.
  std::vector<State> states;
  /// The job must have all of these labels.
  std::vector<std::pair<std::string, std::string>> labels;
  /// Inclusive, whereas `created_before` is exclusive.
  std::optional<Time> created_after;
  std::optional<Time> created_before;
  /// The previous page's `next_cursor`; empty for the first page.
  std::string cursor;
  std::size_t limit = 100;
  JobOrder order = JobOrder::created;
  /// The job must have this text in its id, its input, an output's path or a label's value. The case of ASCII
  /// letters is ignored.
  std::string search;
};

/// A page ends with the job that takes it to this size.
inline constexpr Bytes largest_page = mib(4);

struct ListedJob {
  std::string id;
  State state = State::queued;
  /// The job as the API shows it.
  std::string json;
};

/// A page may be short, or even empty, without being the last one.
struct Page {
  std::vector<ListedJob> jobs;
  /// Empty on the last page.
  std::string next_cursor;
};

}  // namespace tidepool::jobs
