#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "service/queue/job_store.h"

/// What the stores share: the meaning of their rows, and the words of their errors.
namespace tidepool::store {

/// Each column as text, and NULL as an empty one.
using Row = std::vector<std::string>;
using Rows = std::vector<Row>;

/// A job's row begins with its webhook's URL, state, attempts, last error and next attempt. These follow.
enum JobColumn { id_column = 5, document_column, sequence_column, state_column, form_column, job_columns };

/// Empty unless all of the text is a whole number.
[[nodiscard]] std::optional<std::int64_t> to_integer(std::string_view text);
[[nodiscard]] std::optional<jobs::Time> time_of(std::string_view column);
[[nodiscard]] jobs::Webhook webhook_of(const Row& row);
[[nodiscard]] Result<jobs::Record> record_of(const Row& row);
/// It may take the row's document.
[[nodiscard]] Result<jobs::Page::Item> item_of(Row& row);
/// From an id, a type, a time, a job's id and the job, which it takes, beginning at the column `first`.
[[nodiscard]] jobs::Event event_of(Row& row, std::size_t first = 0);
/// `JobStore::recall`, from the id and the request's hash of the job that has the key, if one has.
[[nodiscard]] Result<std::optional<std::string>> recalled(const Rows& rows, const jobs::Idempotency& key);

template <class T, class Convert>
[[nodiscard]] Result<std::vector<T>> each(Result<Rows> rows, Convert convert) {
  if (!rows) {
    return fail(rows.error());
  }
  std::vector<T> all;
  all.reserve(rows->size());
  for (Row& row : *rows) {
    Result<T> one = convert(row);
    if (!one) {
      return fail(one.error());
    }
    all.push_back(std::move(*one));
  }
  return all;
}

[[nodiscard]] tl::unexpected<Error> not_found(std::string_view id);
[[nodiscard]] tl::unexpected<Error> already_finished(std::string_view id, std::string_view state);
[[nodiscard]] tl::unexpected<Error> not_finished(std::string_view id, std::string_view state);
[[nodiscard]] tl::unexpected<Error> bad_cursor();
[[nodiscard]] tl::unexpected<Error> newer_schema(std::int64_t found, std::size_t known);

}  // namespace tidepool::store
