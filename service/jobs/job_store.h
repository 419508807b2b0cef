#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "service/jobs/record.h"

namespace tidepool::jobs {

struct Query {
  std::optional<State> state;
  /// `Page::next_cursor` of the page before; empty for the first.
  std::string cursor;
  std::size_t limit = 100;
};

struct Page {
  /// The newest first.
  std::vector<Record> jobs;
  /// Empty on the last page.
  std::string next_cursor;
};

/// Where jobs outlast the service. A call that returns success has reached the disk. Calls block, and are
/// thread-safe. Any of them may fail with `store_failed`.
class JobStore {
 public:
  virtual ~JobStore() = default;

  [[nodiscard]] virtual Result<> insert(const Record& record) = 0;
  /// These two fail with `job_not_found`.
  [[nodiscard]] virtual Result<> update(const Record& record) = 0;
  [[nodiscard]] virtual Result<Record> get(const std::string& id) = 0;
  /// Fails with `invalid_query` for a cursor that it did not make.
  [[nodiscard]] virtual Result<Page> list(const Query& query) = 0;
  /// Queued and running jobs, in the order that they were inserted.
  [[nodiscard]] virtual Result<std::vector<Record>> unfinished() = 0;
};

}  // namespace tidepool::jobs
