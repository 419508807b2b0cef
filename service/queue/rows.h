#pragma once

#include "service/queue/database.h"
#include "service/queue/event.h"

/// Converts between the queue's types and the columns that both databases have.
namespace tidepool::store {

/// Capped at the largest integer that a database can hold.
[[nodiscard]] std::int64_t sql_count(std::uint64_t count);
/// A job id or a node name to look for. One that is not valid text becomes NULL, which matches nothing.
[[nodiscard]] SqlValue sql_name(const std::string& name);
/// `others`, and the arguments with which a procedure stores the job and its task's need.
[[nodiscard]] SqlArguments job_arguments(const jobs::Record& record, SqlArguments others);

// A stored hash cannot be migrated, so these three must never change.

/// Stands for `Idempotency::request`, which may hold a password: `sha256:` and the digest in lower-case hex.
/// postgres/upgrade.sql computes the same in SQL.
[[nodiscard]] std::string request_hash(std::string_view request);
/// A JSON array with an entry for each output and each folder above it: the path's SHA-256 in hex, 1 for an
/// output or 0 for a folder, and the output's index. Each of `marks` is entered like a folder.
[[nodiscard]] std::string path_hashes(const std::vector<std::string>& outputs,
                                      const std::vector<std::string>& marks = {});
[[nodiscard]] std::string path_hash(std::string_view path);

/// Zero for NULL.
[[nodiscard]] std::int64_t integer_of(std::string_view column);
[[nodiscard]] std::optional<jobs::Time> time_of(std::string_view column);

/// The columns of `job_rows` that `record_of` reads.
[[nodiscard]] std::string record_columns();
/// The same, but with the cached reply in place of the stored form where the job has a current one.
[[nodiscard]] std::string listing_columns();
[[nodiscard]] Result<jobs::Record> record_of(const Row& row);
/// Takes the cached reply from a row of `listing_columns`. If there is none, the result's JSON is empty and
/// the row suits `record_of`.
[[nodiscard]] jobs::ListedJob cached_listing_of(Row& row);

/// Reads a row of `task_rows`.
[[nodiscard]] Result<jobs::Task> task_of(const Row& row);
/// Reads a row of `task_rows` that is followed by the job's stored form and its webhook's URL.
[[nodiscard]] Result<jobs::ClaimedTask> claimed_task_of(const Row& row);

/// Selects the rows for `group_of`. Grouping by the columns that `shape` stands for takes three times as
/// long.
inline constexpr const char* group_query =
    "SELECT min(id), min(engine), min(host_floor), min(device_floor), min(gpu), min(integrated),"
    " min(assessments), count(*), min(created_at) AS oldest"
    " FROM tidepool_tasks WHERE state = 'queued' GROUP BY shape ORDER BY oldest";
[[nodiscard]] Result<jobs::TaskGroup> group_of(const Row& row);

/// Reads a row of `events`, and takes its job.
[[nodiscard]] jobs::JobEvent event_of(Row& row);
/// Reads a row of `deliveries`.
[[nodiscard]] jobs::Delivery delivery_of(Row& row);

template <class T, class Convert>
[[nodiscard]] Result<std::vector<T>> each(Result<Rows> rows, Convert convert) {
  if (!rows) {
    return fail(rows.error());
  }
  std::vector<T> all;
  all.reserve(rows->size());
  for (Row& row : *rows) {
    Result<T> one = convert(row);
    if (!one) {
      return fail(one.error());
    }
    all.push_back(std::move(*one));
  }
  return all;
}

}  // namespace tidepool::store
