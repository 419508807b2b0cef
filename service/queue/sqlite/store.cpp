#include "service/queue/sqlite/store.h"

#include <mutex>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "service/pipeline/storage/address.h"
#include "service/queue/errors.h"
#include "service/queue/forms.h"
#include "service/queue/lock.h"
#include "service/queue/request_hash.h"
#include "service/queue/sqlite/list.h"
#include "service/queue/sqlite/schema.h"

namespace tidepool::store {
namespace {

using jobs::Event;
using jobs::Record;
using jobs::Time;
using jobs::Webhook;

Sqlite::Parameter parameter_of(const std::optional<Time>& time) {
  return time ? Sqlite::Parameter{time->time_since_epoch().count()} : Sqlite::Parameter{};
}

/// The first columns of a row that has a webhook.
constexpr std::string_view webhook_columns = "url, webhooks.state, attempts, last_error, next_attempt_at";

std::string select_jobs(std::string_view clauses) {
  return fmt::format(
      "SELECT {}, id, document, sequence, jobs.state, form FROM jobs LEFT JOIN webhooks ON job_id = id {}",
      webhook_columns, clauses);
}

/// Each public function is the work of one transaction.
class Writer {
 public:
  explicit Writer(Sqlite& database) : database_(database) {}

  Result<> insert(const Record& record, const std::optional<jobs::Idempotency>& key) {
    const Result<Rows> row = database_.query(
        "INSERT INTO jobs (id, state, document, form, created_at, finished_at) VALUES (?, ?, ?, ?, ?, ?)"
        " RETURNING sequence",
        {record.id, name_of(record.state), jobs::stored_form(record), jobs::form_version,
         parameter_of(record.created_at), parameter_of(record.finished_at)});
    if (!row) {
      return fail(row.error());
    }
    const std::int64_t sequence = to_integer(row->at(0)[0]).value_or(0);
    Result<> done;
    for (auto label = record.labels.begin(); done && label != record.labels.end(); ++label) {
      done =
          database_.execute("INSERT INTO labels VALUES (?, ?, ?)", {label->first, label->second, sequence});
    }
    if (done && key) {
      done = database_.execute("INSERT INTO idempotency_keys VALUES (?, ?, ?)",
                               {sequence, key->key, request_hash(key->request)});
    }
    if (done && record.webhook) {
      done = database_.execute("INSERT INTO webhooks (job_id, url, state) VALUES (?, ?, 'waiting')",
                               {record.id, record.webhook->url});
    }
    return done.and_then([&] { return announce_state(record); });
  }

  Result<> update(const Record& record) {
    const Result<jobs::State> before = state_of(record.id);
    if (!before) {
      return fail(before.error());
    }
    if (is_final(*before)) {
      return *before == record.state ? Result<>{} : already_finished(record.id, name_of(*before));
    }
    return database_
        .execute("UPDATE jobs SET state = ?, document = ?, form = ?, finished_at = ? WHERE id = ?",
                 {name_of(record.state), jobs::stored_form(record), jobs::form_version,
                  parameter_of(record.finished_at), record.id})
        .and_then([&] { return *before == record.state ? Result<>{} : announce_state(record); });
  }

  Result<> remove(const Record& record) {
    return state_of(record.id).and_then([&](jobs::State state) -> Result<> {
      if (!is_final(state)) {
        return not_finished(record.id, name_of(state));
      }
      return database_.execute("DELETE FROM jobs WHERE id = ?", {record.id}).and_then([&] {
        return announce("deleted", record).map([](const Event& /*event*/) {});
      });
    });
  }

  Result<> note_attempt(const std::string& job_id, const Webhook& webhook) {
    const bool pending = webhook.state == Webhook::State::pending;
    return database_
        .execute(
            "UPDATE webhooks SET state = ?, attempts = ?, last_error = ?, next_attempt_at = ?,"
            " body = iif(?, body, NULL) WHERE job_id = ?",
            {name_of(webhook.state), std::int64_t{webhook.attempts}, webhook.last_error,
             parameter_of(pending ? webhook.next_attempt_at : std::nullopt), std::int64_t{pending}, job_id})
        .and_then([&] {
          return database_.execute(
              "UPDATE jobs SET document = json_set(document, '$.webhook', json(?)) WHERE id = ?",
              {wire::print(to_json(webhook)), job_id});
        })
        .and_then([&] {
          return database_.execute(
              "DELETE FROM webhooks WHERE job_id = ?1 AND state != 'pending'"
              " AND NOT EXISTS (SELECT 1 FROM jobs WHERE id = ?1)",
              {job_id});
        });
  }

 private:
  Result<jobs::State> state_of(const std::string& id) {
    return database_.query("SELECT state FROM jobs WHERE id = ?", {id})
        .and_then([&](const Rows& rows) -> Result<jobs::State> {
          if (rows.empty()) {
            return not_found(id);
          }
          return from_name<jobs::State>(rows[0][0]).value_or(jobs::State::failed);
        });
  }

  Result<Event> announce(std::string_view what, const Record& record) {
    Event event{{}, fmt::format("job.{}", what), jobs::now(), record.id, wire::print(to_json(record))};
    return database_
        .query("INSERT INTO events (type, time, job_id, job) VALUES (?, ?, ?, ?) RETURNING id",
               {event.type, parameter_of(event.time), event.job_id, event.job})
        .and_then([&](const Rows& rows) {
          event.id = to_integer(rows.at(0)[0]).value_or(0);
          return database_.execute("DELETE FROM events WHERE id <= ?", {*event.id - jobs::events_kept});
        })
        .map([&] { return std::move(event); });
  }

  Result<> announce_state(const Record& record) {
    return announce(name_of(record.state), record).and_then([&](const Event& event) {
      if (!is_final(record.state) || !record.webhook) {
        return Result<>{};
      }
      return database_.execute(
          "UPDATE webhooks SET state = 'pending', next_attempt_at = ?, body = ? WHERE job_id = ?",
          {parameter_of(event.time), event.json(), record.id});
    });
  }

  Sqlite& database_;
};

/// Reads have a connection of their own, so that they never wait for the disk to confirm a write.
class SqliteStore final : public jobs::JobStore {
 public:
  SqliteStore(UniqueFd lock, Sqlite writer, Sqlite reader)
      : lock_(std::move(lock)), writer_(std::move(writer)), reader_(std::move(reader)) {}

  Result<> insert(const Record& record, const std::optional<jobs::Idempotency>& key) override {
    return write([&] { return Writer{writer_}.insert(record, key); });
  }

  Result<> update(const Record& record) override {
    return write([&] { return Writer{writer_}.update(record); }).map([&] {
      // The job's earlier versions in the log have the secrets of its input's URL.
      if (is_final(record.state) && record.request.input != pipeline::shown(record.request.input)) {
        const std::scoped_lock lock{writer_mutex_};
        writer_.empty_log();
      }
    });
  }

  Result<> remove(const std::string& id) override {
    return get(id).and_then(
        [&](const Record& record) { return write([&] { return Writer{writer_}.remove(record); }); });
  }

  Result<std::size_t> prune(Time finished_before, std::size_t limit) override {
    const std::scoped_lock lock{writer_mutex_};
    return writer_
        .query(
            "DELETE FROM jobs WHERE sequence IN"
            " (SELECT sequence FROM jobs WHERE finished_at < ? ORDER BY finished_at LIMIT ?) RETURNING 1",
            {parameter_of(finished_before), static_cast<std::int64_t>(limit)})
        .map([](const Rows& rows) { return rows.size(); });
  }

  Result<> try_writing() override {
    return write([&] { return stamp(writer_); });
  }

  Result<Record> get(const std::string& id) override {
    return read(select_jobs("WHERE id = ?"), {id}).and_then([&](const Rows& rows) {
      return rows.empty() ? not_found(id) : record_of(rows[0]);
    });
  }

  Result<std::optional<std::string>> recall(const jobs::Idempotency& key) override {
    return read("SELECT id, request_hash FROM idempotency_keys JOIN jobs USING (sequence) WHERE key = ?",
                {key.key})
        .and_then([&](const Rows& rows) { return recalled(rows, key); });
  }

  Result<jobs::Page> list(const jobs::Query& query) override {
    std::unique_lock lock{reader_mutex_};
    Result<Selection> selected = select_page(reader_, query);
    Result<Rows> rows = selected.and_then([&](const Selection& page) {
      return reader_.query(select_jobs(fmt::format("WHERE sequence IN ({}) ORDER BY sequence DESC",
                                                   fmt::join(page.sequences, ","))),
                           {}, jobs::largest_page);
    });
    lock.unlock();
    std::string cursor = selected ? selected->next_cursor : "";
    if (rows && !rows->empty() && rows->size() < selected->sequences.size()) {
      cursor = rows->back()[sequence_column];
    }
    return each<jobs::Page::Item>(std::move(rows), item_of).map([&](std::vector<jobs::Page::Item> items) {
      return jobs::Page{std::move(items), cursor};
    });
  }

  Result<std::vector<Record>> unfinished() override {
    return each<Record>(read(select_jobs("WHERE jobs.state IN ('queued', 'running') ORDER BY sequence")),
                        record_of);
  }

  Result<std::vector<Event>> events(std::int64_t after, std::size_t limit) override {
    return each<Event>(read("SELECT id, type, time, job_id, job FROM events WHERE id > ? ORDER BY id LIMIT ?",
                            {after, static_cast<std::int64_t>(limit)}),
                       [](Row& row) { return event_of(row); });
  }

  Result<std::int64_t> last_event_id() override {
    return read("SELECT max(id) FROM events").map([](const Rows& rows) {
      return to_integer(rows.at(0)[0]).value_or(0);
    });
  }

  Result<std::vector<jobs::Delivery>> due(Time now, std::size_t limit) override {
    return read(fmt::format("SELECT {}, job_id, body FROM webhooks WHERE next_attempt_at <= ?"
                            " ORDER BY next_attempt_at LIMIT ?",
                            webhook_columns),
                {parameter_of(now), static_cast<std::int64_t>(limit)})
        .map([](Rows rows) {
          std::vector<jobs::Delivery> deliveries;
          for (Row& row : rows) {
            deliveries.push_back({row[id_column], webhook_of(row), std::move(row[document_column])});
          }
          return deliveries;
        });
  }

  Result<> note_attempt(const std::string& job_id, const Webhook& webhook) override {
    return write([&] { return Writer{writer_}.note_attempt(job_id, webhook); });
  }

 private:
  Result<> write(const std::function<Result<>()>& work) {
    const std::scoped_lock lock{writer_mutex_};
    return writer_.transaction(work);
  }

  Result<Rows> read(std::string_view sql, const Sqlite::Parameters& parameters = {}) {
    const std::scoped_lock lock{reader_mutex_};
    return reader_.query(sql, parameters);
  }

  UniqueFd lock_;
  std::mutex writer_mutex_;
  Sqlite writer_;
  std::mutex reader_mutex_;
  Sqlite reader_;
};

}  // namespace

Result<std::unique_ptr<jobs::JobStore>> open_sqlite_store(const std::filesystem::path& file) {
  // Not the database itself: closing any descriptor of it would drop SQLite's own locks.
  Result<UniqueFd> lock = lock_file(file.native() + "-lock", file);
  if (!lock) {
    return fail(lock.error());
  }
  Result<Sqlite> writer = Sqlite::open(file);
  Result<Sqlite> reader = writer.and_then(migrate).and_then([&] { return Sqlite::open(file); });
  if (!reader) {
    return fail(errc::store_failed,
                fmt::format("cannot open '{}': {}", file.native(), reader.error().message));
  }
  return std::make_unique<SqliteStore>(std::move(*lock), std::move(*writer), std::move(*reader));
}

}  // namespace tidepool::store
