#include "service/queue/postgres/list.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tidepool::store {

std::string page_statement(const jobs::JobQuery& query, std::int64_t before, const std::string& columns,
                           SqlValues& values) {
  const auto bind = [&](SqlValue value) {
    values.push_back(std::move(value));
    return fmt::format("${}", values.size());
  };
  std::vector<std::string> filters{"sequence < " + bind(before)};
  // Each time also bounds the sequence, so that the scan does not begin at the newest job.
  if (query.created_after) {
    filters.push_back(fmt::format(R"(created_at >= {0} AND sequence > coalesce((
        SELECT sequence FROM tidepool_jobs WHERE created_at < {0} - (SELECT disorder FROM tidepool_counters)
        ORDER BY created_at DESC LIMIT 1), 0))",
                                  bind(sql_time(query.created_after))));
  }
  if (query.created_before) {
    filters.push_back(fmt::format(R"(created_at < {0} AND sequence < coalesce((
        SELECT sequence FROM tidepool_jobs WHERE created_at >= {0} + (SELECT disorder FROM tidepool_counters)
        ORDER BY created_at LIMIT 1), {1}))",
                                  bind(sql_time(query.created_before)), INT64_MAX));
  }
  std::vector<std::string_view> states(query.states.size());
  std::ranges::transform(query.states, states.begin(), [](jobs::State state) { return name_of(state); });
  if (!states.empty()) {
    filters.push_back(fmt::format("state IN ('{}')", fmt::join(states, "', '")));
  }
  for (const auto& [name, value] : query.labels) {
    filters.push_back(
        fmt::format("sequence IN (SELECT sequence FROM tidepool_labels WHERE label = tidepool_label({}, {}))",
                    bind(name), bind(value)));
  }
  return fmt::format(
      R"(SELECT job.*, more FROM (
           SELECT sequence, sum(size) OVER newest - size AS size_before, lead(true) OVER newest AS more
           FROM (SELECT sequence, octet_length(document) AS size FROM tidepool_jobs WHERE {0}
                 ORDER BY sequence DESC LIMIT {1} + 1) found
           WINDOW newest AS (ORDER BY sequence DESC)) page,
         LATERAL (SELECT {3} FROM tidepool_job_rows WHERE sequence = page.sequence LIMIT 1) job
         WHERE size_before < {2} ORDER BY page.sequence DESC LIMIT {1})",
      fmt::join(filters, " AND "), std::clamp<std::size_t>(query.limit, 1, jobs::largest_page.count()),
      jobs::largest_page.count(), columns);
}

}  // namespace tidepool::store
