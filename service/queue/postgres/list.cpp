#include "service/queue/postgres/list.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "service/queue/postgres/forms.h"

namespace tidepool::store {
namespace {

/// Rows of `tidepool_records`, each with whether another job follows it.
Statement listing(const jobs::Query& query, const std::optional<std::int64_t>& before) {
  Statement statement;
  std::vector<std::string> filters{"true"};
  if (before) {
    filters.push_back(fmt::format("sequence < {}", statement.bind(*before)));
  }
  if (query.created_after) {
    filters.push_back(fmt::format("created_at >= {0} AND sequence > (SELECT tidepool_place_before({0}))",
                                  statement.bind(parameter_of(query.created_after))));
  }
  if (query.created_before) {
    filters.push_back(fmt::format("created_at < {0} AND sequence < (SELECT tidepool_place_after({0}))",
                                  statement.bind(parameter_of(query.created_before))));
  }
  std::vector<std::string> states;
  states.reserve(query.states.size());
  for (const jobs::State state : query.states) {
    states.push_back(fmt::format("'{}'", name_of(state)));
  }
  if (!states.empty()) {
    filters.push_back(fmt::format("state IN ({})", fmt::join(states, ", ")));
  }
  for (const auto& [name, value] : query.labels) {
    filters.push_back(
        fmt::format("sequence IN (SELECT sequence FROM tidepool_labels WHERE label = tidepool_label({}, {}))",
                    statement.bind(name), statement.bind(value)));
  }
  statement.sql = fmt::format(
      R"(SELECT job.*, more FROM (
           SELECT sequence, sum(size) OVER newest - size AS size_before, lead(true) OVER newest AS more
           FROM (SELECT sequence, octet_length(document) AS size FROM tidepool_jobs WHERE {0}
                 ORDER BY sequence DESC LIMIT {1} + 1) found
           WINDOW newest AS (ORDER BY sequence DESC)) page,
         LATERAL (SELECT * FROM tidepool_records WHERE sequence = page.sequence LIMIT 1) job
         WHERE size_before < {2} ORDER BY page.sequence DESC LIMIT {1})",
      fmt::join(filters, " AND "), std::clamp<std::size_t>(query.limit, 1, jobs::largest_page.count()),
      jobs::largest_page.count());
  return statement;
}

}  // namespace

Result<jobs::Page> read_page(PostgresPool& pool, const jobs::Query& query) {
  const std::optional<std::int64_t> before = to_integer(query.cursor);
  if (!before && !query.cursor.empty()) {
    return bad_cursor();
  }
  const Statement statement = listing(query, before);
  Result<Rows> rows = pool.query(statement.sql, statement.parameters);
  const bool more = rows && !rows->empty() && rows->back()[record_columns] == "t";
  const std::string cursor = more ? rows->back()[sequence_column] : "";
  return each<jobs::Page::Item>(std::move(rows), item_of).map([&](std::vector<jobs::Page::Item> items) {
    return jobs::Page{std::move(items), cursor};
  });
}

}  // namespace tidepool::store
