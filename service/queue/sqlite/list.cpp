#include "service/queue/sqlite/list.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

namespace tidepool::store {
namespace {

struct Sql {
  std::string text;
  Sqlite::Parameters parameters;
};

/// How many jobs of one filter are held against the others for one page, beyond its limit.
constexpr std::int64_t most_candidates = 3000;

/// A table with a `sequence`, and a condition for which it has an index that ends in that.
using Filter = Sql;

std::vector<Filter> filters_of(const jobs::Query& query) {
  std::vector<Filter> filters;
  filters.reserve(query.labels.size() + 1);
  for (const auto& [name, value] : query.labels) {
    filters.push_back({"labels WHERE name = ? AND value = ?", {name, value}});
  }
  // Last, since several states have to be sorted.
  if (!query.states.empty()) {
    Filter& filter = filters.emplace_back(Filter{"jobs WHERE state IN ("});
    for (const jobs::State state : query.states) {
      filter.text += filter.parameters.empty() ? "?" : ", ?";
      filter.parameters.emplace_back(name_of(state));
    }
    filter.text += ')';
  }
  return filters;
}

/// SQLite's statistics are for an index as a whole, so it cannot tell a rare value from a common one.
Result<> put_rarest_first(Sqlite& database, std::vector<Filter>& filters) {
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

void append(Sql& sql, std::string_view text, const Sqlite::Parameters& parameters) {
  sql.text += text;
  sql.parameters.insert(sql.parameters.end(), parameters.begin(), parameters.end());
}

/// Jobs are inserted in the order of their times, so a time is a place in the sequence.
constexpr std::string_view first_since =
    "coalesce((SELECT sequence FROM jobs WHERE created_at >= ? ORDER BY created_at, sequence LIMIT 1), ?)";

constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

/// The start of a SELECT of the jobs that pass one filter, the cursor and the times.
Sql candidates(const Filter& filter, const jobs::Query& query, std::int64_t before) {
  Sql sql{fmt::format("SELECT sequence FROM (SELECT sequence FROM {}) AS found", filter.text),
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

Result<std::vector<std::int64_t>> newest(Sqlite& database, Sql sql, std::int64_t count,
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

Result<Selection> select_page(Sqlite& database, const jobs::Query& query) {
  const std::optional<std::int64_t> before = query.cursor.empty() ? never : to_integer(query.cursor);
  if (!before) {
    return bad_cursor();
  }
  std::vector<Filter> filters = filters_of(query);
  if (const Result<> sorted = put_rarest_first(database, filters); !sorted) {
    return fail(sorted.error());
  }
  const std::int64_t limit = std::max<std::int64_t>(static_cast<std::int64_t>(query.limit), 1);
  Sql sql = candidates(filters.empty() ? Filter{"jobs WHERE true"} : filters.front(), query, *before);
  const auto last =
      filters.size() > 1 ? newest(database, sql, 1, most_candidates + limit) : std::vector<std::int64_t>{};
  if (!last) {
    return fail(last.error());
  }
  if (!last->empty()) {
    // It replaces the bound of `created_after`, since SQLite would seek by only one of them.
    sql = candidates(filters.front(), {.created_before = query.created_before}, *before);
    append(sql, " AND sequence >= ?", {last->front()});
  }
  for (std::size_t i = 1; i < filters.size(); ++i) {
    append(sql, fmt::format(" AND EXISTS (SELECT 1 FROM {} AND sequence = found.sequence)", filters[i].text),
           filters[i].parameters);
  }
  // One more than the limit tells whether another page follows.
  return newest(database, std::move(sql), limit + 1).map([&](std::vector<std::int64_t> found) {
    if (std::ssize(found) <= limit) {
      return Selection{std::move(found), last->empty() ? "" : std::to_string(last->front())};
    }
    found.pop_back();
    std::string cursor = std::to_string(found.back());
    return Selection{std::move(found), std::move(cursor)};
  });
}

}  // namespace tidepool::store
