#pragma once

#include "service/cluster/shared_store.h"
#include "service/store/postgres/connection.h"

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

[[nodiscard]] Limits limits_of(std::string_view host, std::string_view device);
[[nodiscard]] Result<cluster::Assessments> assessments_of(std::string_view column);

}  // namespace tidepool::store
