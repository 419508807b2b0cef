#pragma once

#include "api/cli/client/replies.h"

/// Formats a service's jobs and memory for people. Each function returns printable lines.
namespace tidepool::cli {

/// A heading, and a line for each job.
[[nodiscard]] std::string job_list(const std::vector<RemoteJob>& list, jobs::Time now, std::size_t width);
[[nodiscard]] std::string job_details(const RemoteJob& job, std::size_t width);

/// What `top` shows.
struct Overview {
  MemoryUse memory;
  /// The running ones, and then the queued ones by priority and age.
  std::vector<RemoteJob> jobs;
  /// More jobs are queued than `jobs` lists.
  bool has_more = false;
};

[[nodiscard]] std::string overview_text(const Overview& overview, const std::string& url, std::size_t width);

}  // namespace tidepool::cli
