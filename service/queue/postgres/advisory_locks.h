#pragma once

#include <optional>

#include "service/queue/postgres/connection.h"

namespace tidepool::store {

/// The locks of `Database::try_lock`, as the advisory locks of one session. The server drops them
/// when the node dies or is cut off, so they need no lease. A node that is paused keeps them, which holds up
/// only the requests for the same keys. Thread-safe.
class AdvisoryLocks {
 public:
  explicit AdvisoryLocks(std::string url) : url_(std::move(url)) {}

  [[nodiscard]] Result<std::optional<LockGeneration>> try_lock(const std::vector<std::int64_t>& keys,
                                                               bool exclusive);
  [[nodiscard]] Result<> confirm(LockGeneration generation);
  void unlock(const std::vector<std::int64_t>& keys, bool exclusive, LockGeneration generation);

 private:
  /// Calls a lock function for each key, and returns the keys for which it was true. A failure ends the
  /// session, so that no lock outlives its holder.
  [[nodiscard]] Result<std::vector<std::int64_t>> call_locked(std::string_view function,
                                                              const std::vector<std::int64_t>& keys,
                                                              bool exclusive,
                                                              const Postgres::Deadline& deadline);
  void end_session_locked();

  const std::string url_;
  /// Each call ends by its own deadline, so the wait for this is bounded too.
  std::mutex mutex_;
  std::optional<Postgres> session_;
  LockGeneration generation_ = 0;
};

}  // namespace tidepool::store
