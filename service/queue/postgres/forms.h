#pragma once

#include "service/queue/postgres/connection.h"
#include "service/queue/shared_store.h"

/// The store's values as the parameters and columns of its PostgreSQL schema.
namespace tidepool::store {

/// A job's id or a node's name, to look for. One that cannot be `text` is NULL, and so matches nothing.
[[nodiscard]] Postgres::Parameter sought(const std::string& name);
[[nodiscard]] Postgres::Parameter parameter_of(const std::optional<jobs::Time>& time);
[[nodiscard]] Postgres::Parameter parameter_of(std::size_t count);
[[nodiscard]] Postgres::Parameter parameter_of(const cluster::Assessments& assessments);

/// A statement and its parameters.
struct Statement {
  std::string sql;
  Postgres::Parameters parameters;

  /// These add parameters, and return the expression that stands for them.
  [[nodiscard]] std::string bind(Postgres::Parameter parameter);
  [[nodiscard]] std::string bind(std::chrono::milliseconds interval);
  [[nodiscard]] std::string bind(const jobs::Record& record);
  [[nodiscard]] std::string bind(const cluster::Offer& offer);

  /// Selects from a function, with each argument bound.
  template <class... Arguments>
  [[nodiscard]] static Statement call(std::string_view function, Arguments&&... arguments) {
    Statement statement;
    std::string list;
    (list.append(list.empty() ? "" : ", ").append(statement.bind(std::forward<Arguments>(arguments))), ...);
    statement.sql.append("SELECT * FROM ").append(function).append("(").append(list).append(")");
    return statement;
  }
};

/// For `outcome_of_enqueue`. The arguments are those of `SharedStore::enqueue`.
[[nodiscard]] Statement insertion(const jobs::Record& record, const std::optional<jobs::Idempotency>& key,
                                  const std::vector<std::string>& outputs, std::size_t max_queued);
/// For `orders_of`.
[[nodiscard]] Statement heartbeat_call(const cluster::Heartbeat& heartbeat, bool joining);

/// The rest of a row of `tidepool_records`.
enum QueueColumn { cancelling_column = job_columns, claim_column, revision_column, record_columns };

/// Zero for NULL.
[[nodiscard]] std::int64_t integer_of(std::string_view column);
[[nodiscard]] Limits limits_of(std::string_view host, std::string_view device);
[[nodiscard]] Result<cluster::Assessments> assessments_of(std::string_view column);
/// These two take rows of `tidepool_records`.
[[nodiscard]] Result<jobs::Record> shared_record_of(const Row& row);
[[nodiscard]] Result<std::optional<cluster::Claim>> claim_of(const Rows& rows);
/// What a function that writes the job `id` has answered.
[[nodiscard]] Result<> outcome_of(const Row& row, const std::string& id);
[[nodiscard]] Result<> outcome_of_enqueue(const Row& row, const std::vector<std::string>& outputs,
                                          std::size_t max_queued);
[[nodiscard]] Result<cluster::Orders> orders_of(const Rows& rows, const std::string& node);

}  // namespace tidepool::store
