#include "service/store/sqlite_list.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "service/jobs/errors.h"

namespace tidepool::store {
namespace {

/// A table with a `sequence`, and a condition for which it has an index that ends in that.
using Filter = Sql;

std::vector<Filter> filters_of(const jobs::Query& query) {
  std::vector<Filter> filters;
  if (!query.states.empty()) {
    Filter& filter = filters.emplace_back(Filter{"jobs WHERE state IN ("});
    for (const jobs::State state : query.states) {
      filter.text += filter.parameters.empty() ? "?" : ", ?";
      filter.parameters.emplace_back(name_of(state));
    }
    filter.text += ')';
  }
  for (const auto& [name, value] : query.labels) {
    filters.push_back({"labels WHERE name = ? AND value = ?", {name, value}});
  }
  return filters;
}

/// SQLite's statistics are for an index as a whole, so it cannot tell a rare value from a common one.
Result<> put_rarest_first(Sqlite& database, std::vector<Filter>& filters) {
  std::int64_t fewest = 1000;
  for (std::size_t i = 0; filters.size() > 1 && i < filters.size(); ++i) {
    const Result<Sqlite::Rows> rows = database.query(
        fmt::format("SELECT count(*) FROM (SELECT 1 FROM {} LIMIT {})", filters[i].text, fewest),
        filters[i].parameters);
    if (!rows) {
      return fail(rows.error());
    }
    if (const std::int64_t count = to_integer(rows->at(0)[0]).value_or(0); count < fewest) {
      fewest = count;
      std::swap(filters.front(), filters[i]);
    }
  }
  return {};
}

void append(Sql& sql, std::string_view text, const Sqlite::Parameters& parameters) {
  sql.text += text;
  sql.parameters.insert(sql.parameters.end(), parameters.begin(), parameters.end());
}

/// Jobs are inserted in the order of their times, so a time is a place in the sequence.
constexpr std::string_view first_since =
    "coalesce((SELECT sequence FROM jobs WHERE created_at >= ? ORDER BY created_at, sequence LIMIT 1), ?)";

}  // namespace

Result<Sql> select_sequences(Sqlite& database, const jobs::Query& query, std::size_t count) {
  constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();
  const std::optional<std::int64_t> before = query.cursor.empty() ? never : to_integer(query.cursor);
  if (!before) {
    return fail(errc::invalid_query, "cursor must be the next_cursor of an earlier page");
  }
  std::vector<Filter> filters = filters_of(query);
  return put_rarest_first(database, filters).map([&] {
    const Filter first = filters.empty() ? Filter{"jobs WHERE true"} : filters.front();
    Sql sql{fmt::format("SELECT sequence FROM (SELECT sequence FROM {}) AS found", first.text),
            first.parameters};
    if (query.created_before) {
      append(sql, fmt::format(" WHERE sequence < min(?, {})", first_since),
             {*before, query.created_before->time_since_epoch().count(), never});
    } else {
      append(sql, " WHERE sequence < ?", {*before});
    }
    if (query.created_after) {
      append(sql, fmt::format(" AND sequence >= {}", first_since),
             {query.created_after->time_since_epoch().count(), never});
    }
    for (std::size_t i = 1; i < filters.size(); ++i) {
      append(sql,
             fmt::format(" AND EXISTS (SELECT 1 FROM {} AND sequence = found.sequence)", filters[i].text),
             filters[i].parameters);
    }
    append(sql, " ORDER BY sequence DESC LIMIT ?", {static_cast<std::int64_t>(count)});
    return sql;
  });
}

}  // namespace tidepool::store
