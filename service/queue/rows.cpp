#include "service/queue/rows.h"

#include <charconv>

#include <fmt/format.h>

#include "service/queue/errors.h"
#include "service/queue/forms.h"
#include "service/queue/request_hash.h"

namespace tidepool::store {

using jobs::Record;
using jobs::Time;
using jobs::Webhook;

std::optional<std::int64_t> to_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional{value} : std::nullopt;
}

std::optional<Time> time_of(std::string_view column) {
  const std::optional<std::int64_t> count = to_integer(column);
  return count ? std::optional{Time{std::chrono::milliseconds{*count}}} : std::nullopt;
}

Webhook webhook_of(const Row& row) {
  return {row[0], from_name<Webhook::State>(row[1]).value_or(Webhook::State::failed),
          static_cast<std::uint32_t>(to_integer(row[2]).value_or(0)), row[3], time_of(row[4])};
}

Result<Record> record_of(const Row& row) {
  Result<Record> record = wire::parse_as<Record>(row[document_column]);
  if (!record) {
    return fail(errc::store_failed,
                fmt::format("the stored job {} is damaged: {}", row[id_column], record.error().message));
  }
  if (!row[0].empty()) {
    record->webhook = webhook_of(row);
  }
  return record;
}

Result<jobs::Page::Item> item_of(Row& row) {
  const std::optional<jobs::State> state = from_name<jobs::State>(row[state_column]);
  if (state && to_integer(row[form_column]) == jobs::form_version) {
    return jobs::Page::Item{row[id_column], *state, std::move(row[document_column])};
  }
  return record_of(row).map([](const Record& record) {
    return jobs::Page::Item{record.id, record.state, wire::print(to_json(record))};
  });
}

jobs::Event event_of(Row& row, std::size_t first) {
  return {to_integer(row[first]), row[first + 1], time_of(row[first + 2]).value_or(Time{}), row[first + 3],
          std::move(row[first + 4])};
}

Result<std::optional<std::string>> recalled(const Rows& rows, const jobs::Idempotency& key) {
  if (!rows.empty() && rows[0][1] != request_hash(key.request)) {
    return fail(errc::idempotency_conflict,
                fmt::format("this Idempotency-Key made job {}, from another request", rows[0][0]));
  }
  return rows.empty() ? std::nullopt : std::optional{rows[0][0]};
}

tl::unexpected<Error> not_found(std::string_view id) {
  return fail(errc::job_not_found, fmt::format("there is no job '{}'", id));
}

tl::unexpected<Error> already_finished(std::string_view id, std::string_view state) {
  return fail(errc::job_finished, fmt::format("job {} is already {}", id, state));
}

tl::unexpected<Error> not_finished(std::string_view id, std::string_view state) {
  return fail(errc::job_unfinished, fmt::format("job {} is {}; cancel it before you delete it", id, state));
}

tl::unexpected<Error> bad_cursor() {
  return fail(errc::invalid_query, "cursor must be the next_cursor of an earlier page");
}

tl::unexpected<Error> newer_schema(std::int64_t found, std::size_t known) {
  return fail(
      errc::store_failed,
      fmt::format("a newer Tidepool wrote it: its schema is version {}, and this one reads up to version {}",
                  found, known));
}

}  // namespace tidepool::store
