#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "service/queue/errors.h"
#include "service/queue/forms.h"
#include "service/queue/job_queue.h"
#include "service/queue/rows.h"

namespace tidepool::jobs {
namespace {

/// No index serves a search, so one page reads at most this many batches of jobs.
constexpr std::size_t jobs_in_a_batch = 100;
constexpr int most_batches = 50;

/// A job's place in a list. `finished_at` counts only in the order of the jobs' ends.
struct ListCursor {
  std::int64_t sequence = INT64_MAX;
  std::int64_t finished_at = INT64_MAX;

  [[nodiscard]] static Result<ListCursor> parse(std::string_view text, JobOrder order) {
    if (text.empty()) {
      return {};
    }
    const std::size_t dot = order == JobOrder::finished ? text.find('.') : text.size();
    const std::optional<std::int64_t> sequence = store::to_integer(text.substr(0, dot));
    const std::optional<std::int64_t> end =
        dot < text.size() ? store::to_integer(text.substr(dot + 1)) : std::nullopt;
    if (!sequence || (order == JobOrder::finished && !end)) {
      return fail(errc::invalid_query, "cursor must be the next_cursor of an earlier page in the same order");
    }
    return ListCursor{*sequence, end.value_or(INT64_MAX)};
  }

  /// The cursor after a row of `columns_for`.
  [[nodiscard]] static std::string after(const store::Row& row, JobOrder order) {
    return order == JobOrder::finished ? row.front() + '.' + row.back() : row.front();
  }
};

/// Reads the jobs that ended before the cursor, the latest first. It leaves the labels to the caller.
Result<store::RowPage> read_finished(store::Database& database, const JobQuery& query,
                                     const ListCursor& cursor) {
  std::vector<std::string_view> states(query.states.size());
  std::ranges::transform(query.states, states.begin(), [](State state) { return name_of(state); });
  // The expressions keep the databases from using any index but that of the ends, which needs no sorting.
  const std::string sql = fmt::format(
      "SELECT {}, finished_at FROM tidepool_job_rows WHERE finished_at <= $1 AND (finished_at < $1 OR "
      "sequence < $2)"
      " AND created_at + 0 >= $3 AND created_at + 0 < $4{} ORDER BY finished_at DESC, sequence DESC LIMIT {}",
      store::listing_columns(),
      states.empty() ? "" : fmt::format(" AND state || '' IN ('{}')", fmt::join(states, "', '")),
      query.limit + 1);
  const store::SqlValues values{cursor.finished_at, cursor.sequence,
                                store::sql_time(query.created_after.value_or(Time::min())),
                                store::sql_time(query.created_before.value_or(Time::max()))};
  return database.scan(sql, values).map([&](store::Rows rows) {
    const bool more = rows.size() > query.limit;
    rows.resize(std::min(rows.size(), query.limit));
    std::string next = more ? ListCursor::after(rows.back(), JobOrder::finished) : "";
    return store::RowPage{std::move(rows), std::move(next)};
  });
}

Result<store::RowPage> read_rows(store::Database& database, const JobQuery& query) {
  return ListCursor::parse(query.cursor, query.order).and_then([&](const ListCursor& cursor) {
    return query.order == JobOrder::finished
               ? read_finished(database, query, cursor)
               : database.page(query, cursor.sequence, store::listing_columns());
  });
}

/// There is one job for each row.
Result<std::vector<ListedJob>> listings_of(store::Rows& rows, const JobQueue::Refresh& refresh) {
  std::vector<ListedJob> jobs;
  std::vector<Record> records;
  for (store::Row& row : rows) {
    if (jobs.emplace_back(store::cached_listing_of(row)).json.empty()) {
      Result<Record> record = store::record_of(row);
      if (!record) {
        return fail(record.error());
      }
      records.push_back(std::move(*record));
    }
  }
  return (refresh ? refresh(records) : Result<>{}).map([&] {
    auto record = records.begin();
    for (ListedJob& job : jobs) {
      if (job.json.empty()) {
        job = {record->id, record->state, wire::print(to_json(*record))};
        ++record;
      }
    }
    return std::move(jobs);
  });
}

/// Ignores the case of ASCII letters.
bool contains_text(std::string_view text, std::string_view part) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  return part.empty() || !std::ranges::search(text, part, {}, lower, lower).empty();
}

/// It looks at the JSON that clients see, so a search cannot reveal the secrets in a job's URLs.
bool has_text_and_labels(const ListedJob& job, const JobQuery& query) {
  // Most jobs are ruled out without parsing.
  const std::string quoted = wire::print(wire::to_json(query.search));
  const Result<wire::json::value> shown =
      contains_text(job.json, std::string_view{quoted}.substr(1, quoted.size() - 2)) ? wire::parse(job.json)
                                                                                     : wire::json::value();
  if (!shown || !shown->is_object()) {
    return false;
  }
  const wire::json::object& labels = shown->at("labels").as_object();
  const auto has_label = [&](const auto& label) {
    const wire::json::value* value = labels.if_contains(label.first);
    return value != nullptr && *value == wire::to_json(label.second);
  };
  std::vector<std::string_view> texts{job.id, shown->at_pointer("/request/input").as_string()};
  for (const wire::json::value& output : shown->at_pointer("/request/outputs").as_array()) {
    texts.emplace_back(output.at("path").as_string());
  }
  for (const wire::json::key_value_pair& label : labels) {
    texts.emplace_back(label.value().as_string());
  }
  return std::ranges::all_of(query.labels, has_label) &&
         std::ranges::any_of(texts, [&](std::string_view text) { return contains_text(text, query.search); });
}

/// Whether the query has a filter that the database does not apply.
bool is_filtered_here(const JobQuery& query) {
  return !query.search.empty() || (query.order == JobOrder::finished && !query.labels.empty());
}

bool passes(const ListedJob& job, const JobQuery& query) {
  // A refreshed job may have left the state that it is stored in.
  return (query.states.empty() || std::ranges::count(query.states, job.state) > 0) &&
         (!is_filtered_here(query) || has_text_and_labels(job, query));
}

}  // namespace

Result<Page> JobQueue::list(const JobQuery& query, const Refresh& refresh) {
  const bool in_batches = is_filtered_here(query) || query.order == JobOrder::finished;
  const std::size_t limit = std::max<std::size_t>(query.limit, 1);
  JobQuery batch = query;
  batch.limit =
      is_filtered_here(query) ? jobs_in_a_batch : std::min(limit, in_batches ? jobs_in_a_batch : limit);
  Page page;
  Bytes size;
  for (int batches = in_batches ? most_batches : 1; batches > 0; --batches) {
    Result<store::RowPage> found = read_rows(*database_, batch);
    auto jobs = found ? listings_of(found->rows, refresh) : fail(found.error());
    if (!jobs) {
      return fail(jobs.error());
    }
    page.next_cursor = batch.cursor = found->next_cursor;
    for (std::size_t index = 0; index < jobs->size(); ++index) {
      ListedJob& job = (*jobs)[index];
      if (passes(job, query)) {
        size += Bytes{job.json.size()};
        page.jobs.push_back(std::move(job));
      }
      if (in_batches && (page.jobs.size() == limit || size >= largest_page)) {
        page.next_cursor =
            index + 1 < jobs->size() ? ListCursor::after(found->rows[index], query.order) : page.next_cursor;
        return page;
      }
    }
    if (page.next_cursor.empty()) {
      break;
    }
  }
  return page;
}

}  // namespace tidepool::jobs
