#include "service/queue/sqlite/list.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tidepool::store {
namespace {

struct SqlFragment {
  std::string text;
  SqlValues parameters;
};

/// How many of the first filter's jobs are checked against the other filters for one page, beyond its limit.
constexpr std::int64_t most_candidates = 3000;

/// Each filter is a table and a condition, for which the table has an index that ends in `sequence`.
std::vector<SqlFragment> filters_of(const jobs::JobQuery& query) {
  std::vector<SqlFragment> filters;
  filters.reserve(query.labels.size() + 1);
  for (const auto& [name, value] : query.labels) {
    filters.push_back({"labels WHERE name = ? AND value = ?", {name, value}});
  }
  // The states come last, because the jobs of several states have to be sorted. To check one job's state,
  // SQLite would otherwise read its row, which is far larger than its entry in the index.
  if (!query.states.empty()) {
    SqlFragment& filter = filters.emplace_back(SqlFragment{"jobs INDEXED BY jobs_by_state WHERE state IN ("});
    for (const jobs::State state : query.states) {
      filter.text += filter.parameters.empty() ? "?" : ", ?";
      filter.parameters.emplace_back(std::string{name_of(state)});
    }
    filter.text += ')';
  }
  return filters;
}

/// SQLite's statistics are for an index as a whole, so it cannot tell a rare value from a common one.
Result<> put_rarest_first(Sqlite& database, std::vector<SqlFragment>& filters) {
  std::int64_t fewest = 1000;
  for (std::size_t i = 0; filters.size() > 1 && i < filters.size(); ++i) {
    const Result<Rows> rows = database.query(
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

void append(SqlFragment& sql, std::string_view text, const SqlValues& parameters) {
  sql.text += text;
  sql.parameters.insert(sql.parameters.end(), parameters.begin(), parameters.end());
}

/// Jobs are inserted in the order of their times, so a time can be converted to a sequence number.
constexpr std::string_view first_since =
    "coalesce((SELECT sequence FROM jobs WHERE created_at >= ? ORDER BY created_at, sequence LIMIT 1), ?)";

constexpr std::int64_t never = INT64_MAX;

/// The start of a SELECT of the jobs that pass one filter, the cursor and the times.
SqlFragment candidates(const SqlFragment& filter, const jobs::JobQuery& query, std::int64_t before) {
  SqlFragment sql{fmt::format("SELECT sequence FROM (SELECT sequence FROM {}) AS found", filter.text),
                  filter.parameters};
  if (query.created_before) {
    append(sql, fmt::format(" WHERE sequence < min(?, {})", first_since),
           {before, query.created_before->time_since_epoch().count(), never});
  } else {
    append(sql, " WHERE sequence < ?", {before});
  }
  if (query.created_after) {
    append(sql, fmt::format(" AND sequence >= {}", first_since),
           {query.created_after->time_since_epoch().count(), never});
  }
  return sql;
}

Result<std::vector<std::int64_t>> newest(Sqlite& database, SqlFragment sql, std::int64_t count,
                                         std::int64_t skipped = 0) {
  append(sql, " ORDER BY sequence DESC LIMIT ? OFFSET ?", {count, skipped});
  return database.query(sql.text, sql.parameters).map([](const Rows& rows) {
    std::vector<std::int64_t> sequences;
    sequences.reserve(rows.size());
    for (const Row& row : rows) {
      sequences.push_back(to_integer(row[0]).value_or(0));
    }
    return sequences;
  });
}

}  // namespace

Result<RowPage> read_page(Sqlite& database, const jobs::JobQuery& query, std::int64_t before,
                          const std::string& columns) {
  std::vector<SqlFragment> filters = filters_of(query);
  if (const Result<> sorted = put_rarest_first(database, filters); !sorted) {
    return fail(sorted.error());
  }
  const std::int64_t limit = std::max<std::int64_t>(static_cast<std::int64_t>(query.limit), 1);
  SqlFragment sql =
      candidates(filters.empty() ? SqlFragment{"jobs WHERE true"} : filters.front(), query, before);
  const auto last =
      filters.size() > 1 ? newest(database, sql, 1, most_candidates + limit) : std::vector<std::int64_t>{};
  if (!last) {
    return fail(last.error());
  }
  if (!last->empty()) {
    // This replaces the bound of `created_after`, since SQLite would seek by only one of them.
    sql = candidates(filters.front(), {.created_before = query.created_before}, before);
    append(sql, " AND sequence >= ?", {last->front()});
  }
  for (std::size_t i = 1; i < filters.size(); ++i) {
    append(sql, fmt::format(" AND EXISTS (SELECT 1 FROM {} AND sequence = found.sequence)", filters[i].text),
           filters[i].parameters);
  }
  // Selecting one job more than the limit shows whether another page follows.
  return newest(database, std::move(sql), limit + 1).and_then([&](std::vector<std::int64_t> found) {
    const bool more = std::ssize(found) > limit;
    found.resize(std::min(std::ssize(found), limit));
    const std::string select =
        fmt::format("SELECT {} FROM job_rows WHERE sequence IN ({}) ORDER BY sequence DESC", columns,
                    fmt::join(found, ","));
    return database.query(select, {}, jobs::largest_page).map([&](Rows rows) {
      std::string cursor = last->empty() ? "" : std::to_string(last->front());
      if (!rows.empty() && rows.size() < found.size()) {
        cursor = rows.back().front();
      } else if (more) {
        cursor = std::to_string(found.back());
      }
      return RowPage{std::move(rows), std::move(cursor)};
    });
  });
}

}  // namespace tidepool::store
