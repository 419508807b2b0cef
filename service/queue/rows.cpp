#include "service/queue/rows.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include "service/pipeline/storage/conflicts.h"
#include "service/queue/errors.h"
#include "service/queue/forms.h"
#include "service/queue/stored_form.h"

namespace tidepool::store {
namespace {

using jobs::Record;
using jobs::State;
using jobs::Task;
using jobs::Time;

/// Rows of jobs and of deliveries both have the webhook's five columns from `webhook_column` on.
enum JobColumn { job_id_column = 1, job_state_column, text_column, is_reply_column, webhook_column };
/// A row of `task_rows` begins with the seven columns that `shape_of` reads. These follow them.
enum TaskColumn {
  number_column = 7,
  task_state_column,
  sequence_column,
  rank_column,
  node_column,
  claim_column,
  cancelling_column,
  progress_column,
  claimed_document_column,
  claimed_url_column,
};

std::string sha256_hex(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  // It fails only when memory runs out. Going on would give every text the same hash.
  if (SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data()) == nullptr) {
    throw std::bad_alloc{};
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string job_columns(std::string_view text, std::string_view is_reply) {
  return fmt::format("sequence, id, state, {}, {}, url, webhook_state, attempts, last_error, next_attempt_at",
                     text, is_reply);
}

jobs::Webhook webhook_of(const Row& row) {
  const auto column = row.begin() + webhook_column;
  return {column[0], from_name<jobs::WebhookState>(column[1]).value_or(jobs::WebhookState::failed),
          static_cast<std::uint32_t>(integer_of(column[2])), column[3], time_of(column[4])};
}

tl::unexpected<Error> damaged(const std::string& id, const Error& cause) {
  return fail(errc::store_failed, fmt::format("the stored job {} is damaged: {}", id, cause.message));
}

Result<Record> decoded(const std::string& id, const std::string& document) {
  return jobs::read_stored_form(document).or_else(
      [&](const Error& error) -> Result<Record> { return damaged(id, error); });
}

Result<Task> shape_of(const Row& row) {
  const auto bytes = [](std::string_view text) {
    return Bytes{static_cast<std::uint64_t>(integer_of(text))};
  };
  Task task;
  task.lease.task.job_id = row[0];
  task.engine = from_name<Engine>(row[1]).value_or(Engine::automatic);
  task.need.floors = {bytes(row[2]), bytes(row[3])};
  if (!row[4].empty()) {
    task.need.gpu = Domain::gpu(row[4], row[5] == "1");
  }
  Result<jobs::Assessments> assessments =
      row[6] == "{}" ? jobs::Assessments{} : jobs::read_assessments(row[6]);
  if (!assessments) {
    return damaged(row[0], assessments.error());
  }
  task.assessments = std::move(*assessments);
  return task;
}

}  // namespace

std::optional<std::int64_t> to_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional{value} : std::nullopt;
}

SqlValue sql_time(const std::optional<Time>& time) {
  return time ? SqlValue{time->time_since_epoch().count()} : SqlValue{};
}

tl::unexpected<Error> newer_schema(std::int64_t found, std::int64_t newest) {
  return fail(
      errc::store_failed,
      fmt::format("a newer Tidepool wrote it: its schema is version {}, and this one reads up to version {}",
                  found, newest));
}

std::int64_t sql_count(std::uint64_t count) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(count, INT64_MAX));
}

SqlValue sql_name(const std::string& name) {
  // Ids and node names are printable ASCII, and PostgreSQL rejects text that is not UTF-8.
  return std::ranges::all_of(name, [](char letter) { return letter >= ' ' && letter <= '~'; })
             ? SqlValue{name}
             : SqlValue{};
}

SqlArguments job_arguments(const Record& record, SqlArguments others) {
  const jobs::TaskNeed need = jobs::TaskNeed::of(record.status);
  others.insert(others.end(), {{"id", record.id},
                               {"state", std::string{name_of(record.state)}},
                               {"document", jobs::stored_form(record)},
                               {"reply", wire::print(to_json(record))},
                               {"reply_version", jobs::reply_version},
                               {"finished_at", sql_time(record.finished_at)},
                               {"now", sql_time(jobs::now())},
                               {"host_floor", sql_count(need.floors.host.count())},
                               {"device_floor", sql_count(need.floors.device.count())},
                               {"gpu", need.gpu ? need.gpu->name() : ""},
                               {"integrated", std::int64_t{need.gpu && need.gpu->is_integrated()}}});
  return others;
}

std::string request_hash(std::string_view request) { return "sha256:" + sha256_hex(request); }

std::string path_hash(std::string_view path) { return sha256_hex(path); }

std::string path_hashes(const std::vector<std::string>& outputs, const std::vector<std::string>& marks) {
  std::vector<std::string> entries(marks.size());
  std::ranges::transform(marks, entries.begin(), [](const std::string& mark) {
    return fmt::format(R"(["{}",0,0])", path_hash(mark));
  });
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const std::string_view path = outputs[index];
    for (std::size_t length = 1; length <= path.size(); ++length) {
      if (const bool whole = length == path.size(); whole || path[length] == '/') {
        entries.push_back(fmt::format(R"(["{}",{:d},{}])", sha256_hex(path.substr(0, length)), whole, index));
      }
    }
    for (const auto& [text, is_exclusive] : pipeline::series_claims(path)) {
      entries.push_back(fmt::format(R"(["{}",{:d},{}])", sha256_hex(text), is_exclusive, index));
    }
  }
  return fmt::format("[{}]", fmt::join(entries, ","));
}

std::int64_t integer_of(std::string_view column) { return to_integer(column).value_or(0); }

std::optional<Time> time_of(std::string_view column) {
  const std::optional<std::int64_t> count = to_integer(column);
  return count ? std::optional{Time{std::chrono::milliseconds{*count}}} : std::nullopt;
}

std::string record_columns() { return job_columns("document", "0"); }

std::string listing_columns() {
  const std::string cached = fmt::format("reply_version = {} AND reply IS NOT NULL", jobs::reply_version);
  return job_columns(fmt::format("CASE WHEN {} THEN reply ELSE document END", cached),
                     fmt::format("CASE WHEN {} THEN 1 END", cached));
}

Result<Record> record_of(const Row& row) {
  Result<Record> record = decoded(row[job_id_column], row[text_column]);
  if (record && !row[webhook_column].empty()) {
    record->webhook = webhook_of(row);
  }
  return record;
}

jobs::ListedJob cached_listing_of(Row& row) {
  if (row[is_reply_column] != "1") {
    return {};
  }
  jobs::ListedJob job{row[job_id_column], from_name<State>(row[job_state_column]).value_or(State::failed),
                      std::move(row[text_column])};
  if (!row[webhook_column].empty()) {
    jobs::replace_webhook(job.json, webhook_of(row));
  }
  return job;
}

Result<Task> task_of(const Row& row) {
  return shape_of(row).map([&](Task task) {
    task.lease.task.number = static_cast<std::uint32_t>(integer_of(row[number_column]));
    task.lease.node = row[node_column];
    task.lease.claim = integer_of(row[claim_column]);
    task.sequence = integer_of(row[sequence_column]);
    task.priority = static_cast<std::int32_t>(-integer_of(row[rank_column]));
    task.cancelling = row[cancelling_column] == "1";
    task.progress = row[progress_column];
    return task;
  });
}

Result<jobs::ClaimedTask> claimed_task_of(const Row& row) {
  return task_of(row).and_then([&](Task task) {
    return decoded(row[0], row[claimed_document_column]).map([&](Record record) {
      record.cancelling = record.cancelling || task.cancelling;
      // An unfinished job's webhook has not been called, so its URL is all there is to know.
      if (!row[claimed_url_column].empty()) {
        record.webhook = jobs::Webhook{row[claimed_url_column]};
      }
      return jobs::ClaimedTask{std::move(task), std::move(record)};
    });
  });
}

Result<jobs::TaskGroup> group_of(const Row& row) {
  return shape_of(row).map([&](Task task) {
    return jobs::TaskGroup{std::move(task), static_cast<std::size_t>(integer_of(row[7])),
                           time_of(row[8]).value_or(Time{})};
  });
}

jobs::JobEvent event_of(Row& row) {
  return {to_integer(row[0]), row[1], time_of(row[2]).value_or(Time{}), row[3], std::move(row[4])};
}

jobs::Delivery delivery_of(Row& row) { return {row[3], webhook_of(row), event_of(row).json()}; }

}  // namespace tidepool::store
