#include "service/queue/postgres/store.h"

#include <fmt/format.h>

#include "service/queue/errors.h"
#include "service/queue/forms.h"
#include "service/queue/postgres/forms.h"
#include "service/queue/postgres/list.h"
#include "service/queue/postgres/pool.h"
#include "service/queue/postgres/schema.h"
#include "service/queue/postgres/signals.h"
#include "service/queue/postgres/url.h"

namespace tidepool::store {
namespace {

using cluster::Claim;
using cluster::Lease;
using jobs::Record;
using jobs::Time;
using std::chrono::milliseconds;
using Array = Postgres::Array;
using Parameter = Postgres::Parameter;

/// Each try that fails means that a node has written the job within that moment.
constexpr int most_tries_to_cancel = 20;

void ignore(const Rows& /*rows*/) {}

/// It has up to six connections: two for writes, two for reads, which so never wait for a commit, one for
/// heartbeats and one for `listen`.
class PostgresStore final : public cluster::SharedStore {
 public:
  explicit PostgresStore(const std::string& url)
      : url_(url), writers_(url, 2), readers_(url, 2), heartbeats_(url, 1) {}

  Result<> insert(const Record& record, const std::optional<jobs::Idempotency>& key) override {
    return write(insertion(record, key, {}, SIZE_MAX)).and_then([&](const Rows& rows) {
      return rows.at(0)[0].empty()
                 ? Result<>{}
                 : fail(errc::store_failed, fmt::format("the id or the key of job {} is not new", record.id));
    });
  }

  Result<> enqueue(const Record& record, const std::optional<jobs::Idempotency>& key,
                   const std::vector<std::string>& outputs, std::size_t max_queued) override {
    return write(insertion(record, key, outputs, max_queued)).and_then([&](const Rows& rows) {
      return outcome_of_enqueue(rows.at(0), outputs, max_queued);
    });
  }

  Result<> update(const Record& record) override {
    return write_job(record.id, Statement::call("tidepool_update", record));
  }

  Result<> remove(const std::string& id) override {
    return get(id).and_then([&](const Record& record) -> Result<> {
      if (!is_final(record.state)) {
        return not_finished(id, name_of(record.state));
      }
      return write(Statement::call("tidepool_remove", record)).and_then([&](const Rows& rows) {
        return rows.at(0)[0] == "t" ? Result<>{} : not_found(id);
      });
    });
  }

  Result<std::size_t> prune(Time finished_before, std::size_t limit) override {
    return writers_
        .query(
            "DELETE FROM tidepool_jobs WHERE sequence = ANY (ARRAY(SELECT sequence FROM tidepool_jobs"
            " WHERE finished_at < $1 ORDER BY finished_at LIMIT $2 FOR UPDATE SKIP LOCKED)) RETURNING 1",
            {parameter_of(finished_before), parameter_of(limit)})
        .map([](const Rows& rows) { return rows.size(); });
  }

  Result<> try_writing() override {
    return writers_.query("UPDATE tidepool_schema SET version = version WHERE version = 1").map(ignore);
  }

  Result<Record> get(const std::string& id) override { return row_of(id).and_then(shared_record_of); }

  Result<std::optional<std::string>> recall(const jobs::Idempotency& key) override {
    return readers_
        .query(
            "SELECT id, request_hash FROM tidepool_idempotency_keys JOIN tidepool_jobs USING (sequence)"
            " WHERE key = $1",
            {key.key})
        .and_then([&](const Rows& rows) { return recalled(rows, key); });
  }

  Result<jobs::Page> list(const jobs::Query& query) override { return read_page(readers_, query); }

  Result<std::vector<Record>> unfinished() override {
    return each<Record>(readers_.query("SELECT * FROM tidepool_records WHERE state IN ('queued', 'running')"
                                       " ORDER BY sequence"),
                        shared_record_of);
  }

  Result<std::vector<jobs::Event>> events(std::int64_t after, std::size_t limit) override {
    return each<jobs::Event>(
        readers_.query("SELECT id, type, time, job_id, job FROM tidepool_events WHERE id > $1"
                       " ORDER BY id LIMIT $2",
                       {after, parameter_of(limit)}),
        [](Row& row) { return event_of(row); });
  }

  Result<std::int64_t> last_event_id() override {
    return readers_.query("SELECT max(last_event) FROM tidepool_counters WHERE single")
        .map([](const Rows& rows) { return integer_of(rows.at(0)[0]); });
  }

  Result<std::vector<jobs::Delivery>> due(Time now, std::size_t limit) override {
    return each<jobs::Delivery>(
        readers_.query("SELECT url, state, attempts, last_error, next_attempt_at,"
                       " event_id, event_type, event_time, job_id, event_job FROM tidepool_webhooks"
                       " WHERE next_attempt_at <= $1 AND reserved_until < now()"
                       " ORDER BY next_attempt_at LIMIT $2",
                       {parameter_of(now), parameter_of(limit)}),
        [](Row& row) {
          const jobs::Event event = event_of(row, id_column);
          return jobs::Delivery{event.job_id, webhook_of(row), event.json()};
        });
  }

  Result<bool> reserve(const jobs::Delivery& delivery, milliseconds time) override {
    return writers_
        .query(
            "UPDATE tidepool_webhooks SET reserved_until = now() + $3 * interval '1 millisecond'"
            " WHERE job_id = $1 AND state = 'pending' AND attempts = $2 AND reserved_until < now()"
            " RETURNING 1",
            {delivery.job_id, std::int64_t{delivery.webhook.attempts}, time.count()})
        .map([](const Rows& rows) { return !rows.empty(); });
  }

  Result<> note_attempt(const std::string& job_id, const jobs::Webhook& webhook) override {
    // The job has finished, so nothing else in its document changes between the read and the write.
    const Result<Rows> stored = readers_.query("SELECT document FROM tidepool_jobs WHERE id = $1", {job_id});
    if (!stored) {
      return fail(stored.error());
    }
    Parameter document;
    if (auto form = wire::parse(stored->empty() ? "" : stored->front()[0]); form && form->is_object()) {
      form->get_object()["webhook"] = to_json(webhook);
      document = wire::print(*form);
    }
    return write(Statement::call("tidepool_note_attempt", job_id, std::string{name_of(webhook.state)},
                                 std::int64_t{webhook.attempts}, webhook.last_error,
                                 parameter_of(webhook.next_attempt_at), std::move(document)))
        .map(ignore);
  }

  Result<std::optional<Claim>> claim(const cluster::Offer& offer) override {
    return write(Statement::call("tidepool_claim", offer, offer.node, offer.lease)).and_then(claim_of);
  }

  Result<std::optional<cluster::Candidate>> peek(const cluster::Offer& offer) override {
    Statement statement;
    statement.sql = fmt::format(
        "SELECT id, -rank, tidepool_need(entry, {0}, 'host', host_floor),"
        " tidepool_need(entry, {0}, 'device', device_floor) FROM tidepool_first({0}) entry"
        " WHERE id IS NOT NULL",
        statement.bind(offer));
    return read(statement).map([](const Rows& rows) -> std::optional<cluster::Candidate> {
      if (rows.empty()) {
        return std::nullopt;
      }
      const Row& row = rows[0];
      return {{row[0], static_cast<std::int32_t>(integer_of(row[1])), limits_of(row[2], row[3])}};
    });
  }

  Result<std::optional<Claim>> take_over(const std::string& node, milliseconds lease) override {
    return write(Statement::call("tidepool_take_over", node, lease)).and_then(claim_of);
  }

  Result<> hold(const Lease& lease, const Record& record) override {
    const std::int64_t turn = Postgres::Clock::now().time_since_epoch().count();
    const std::int64_t publishes = record.publication && !record.cancelling;
    return write_job(record.id,
                     Statement::call("tidepool_hold", record, number_of(lease, record), turn, publishes));
  }

  Result<> release(const Lease& lease, const Record& record,
                   const cluster::Assessments& assessments) override {
    if (record.state == jobs::State::running) {
      return fail(errc::internal, fmt::format("job {} cannot be released while it runs", record.id));
    }
    return write_job(record.id, Statement::call("tidepool_release", record, number_of(lease, record),
                                                parameter_of(assessments)));
  }

  Result<> cancel(const std::string& id) override {
    for (int tries = 0; tries < most_tries_to_cancel; ++tries) {
      const Result<Row> row = row_of(id);
      Result<Record> record = row.and_then(record_of);
      if (!record || is_final(record->state)) {
        return record ? Result<>{} : fail(record.error());
      }
      record->cancel();
      const Result<Rows> done =
          write(Statement::call("tidepool_cancel", *record, integer_of((*row)[revision_column])));
      if (!done || done->at(0)[0] == "t") {
        return done.map(ignore);
      }
    }
    return fail(errc::store_failed, fmt::format("job {} kept changing while it was being cancelled", id));
  }

  Result<std::map<std::string, cluster::Standing>> standings(const std::vector<std::string>& ids) override {
    std::vector<std::string> possible;
    std::ranges::copy_if(ids, std::back_inserter(possible), [](const std::string& id) {
      return std::holds_alternative<std::string>(sought(id));
    });
    using Entry = std::pair<std::string, cluster::Standing>;
    return each<Entry>(
               readers_.query("SELECT id, node, news, assessments FROM tidepool_queue WHERE id = ANY ($1)",
                              {Array::of_texts(possible)}),
               [](Row& row) {
                 return assessments_of(row[3]).map([&](cluster::Assessments assessments) {
                   return Entry{row[0], {row[1], std::move(row[2]), std::move(assessments)}};
                 });
               })
        .map([](const std::vector<Entry>& entries) { return std::map(entries.begin(), entries.end()); });
  }

  Result<std::vector<cluster::Backlog>> backlog() override {
    // Grouping by the columns that `shape` stands for takes three times as long.
    return each<cluster::Backlog>(
        readers_.query("SELECT engine, host_floor, device_floor, assessments, alike, oldest"
                       " FROM (SELECT min(sequence) AS sequence, count(*) AS alike, min(created_at) AS oldest"
                       "       FROM tidepool_queue WHERE state = 'queued' GROUP BY shape) shapes"
                       " JOIN tidepool_queue USING (sequence) ORDER BY oldest"),
        [](const Row& row) {
          return assessments_of(row[3]).map([&](cluster::Assessments assessments) {
            return cluster::Backlog{from_name<Engine>(row[0]).value_or(Engine::automatic),
                                    limits_of(row[1], row[2]), std::move(assessments),
                                    static_cast<std::size_t>(integer_of(row[4])),
                                    time_of(row[5]).value_or(Time{})};
          });
        });
  }

  Result<cluster::Orders> join(const cluster::Heartbeat& heartbeat) override {
    return report(heartbeat, true);
  }
  Result<cluster::Orders> beat(const cluster::Heartbeat& heartbeat) override {
    return report(heartbeat, false);
  }

  Result<> leave(const std::string& node, const std::string& instance) override {
    return writers_.query("DELETE FROM tidepool_nodes WHERE name = $1 AND instance = $2", {node, instance})
        .map(ignore);
  }

  Result<std::vector<cluster::Member>> members() override {
    return each<cluster::Member>(
        readers_.query("SELECT name, report, drained, alive_until >= now(),"
                       " (extract(epoch FROM seen_at) * 1000)::bigint FROM tidepool_members ORDER BY name"),
        [](Row& row) {
          return cluster::Member{row[0], std::move(row[1]), row[2] == "t", row[3] == "t",
                                 time_of(row[4]).value_or(Time{})};
        });
  }

  Result<> set_drained(const std::string& node, bool drained) override {
    return writers_
        .query(
            "UPDATE tidepool_members SET drained = $2 WHERE name = $1"
            " RETURNING pg_notify('tidepool', 'orders')",
            {sought(node), std::int64_t{drained}})
        .and_then([&](const Rows& rows) {
          return rows.empty() ? fail(errc::node_not_found, fmt::format("there is no node '{}'", node))
                              : Result<>{};
        });
  }

  void listen(const std::function<void(Signal)>& on_signal, const std::stop_token& stop) override {
    listen_for_signals(url_, on_signal, stop);
  }

 private:
  /// No claim has the number zero.
  static std::int64_t number_of(const Lease& lease, const Record& record) {
    return lease.job_id == record.id ? lease.number : 0;
  }

  Result<Rows> read(const Statement& statement) {
    return readers_.query(statement.sql, statement.parameters);
  }
  Result<Rows> write(const Statement& statement) {
    return writers_.query(statement.sql, statement.parameters);
  }

  Result<> write_job(const std::string& id, const Statement& statement) {
    return write(statement).and_then([&](const Rows& rows) { return outcome_of(rows.at(0), id); });
  }

  Result<Row> row_of(const std::string& id) {
    return readers_.query("SELECT * FROM tidepool_records WHERE id = $1", {sought(id)})
        .and_then([&](Rows rows) { return rows.empty() ? not_found(id) : Result<Row>{std::move(rows[0])}; });
  }

  Result<cluster::Orders> report(const cluster::Heartbeat& heartbeat, bool joining) {
    const Statement statement = heartbeat_call(heartbeat, joining);
    return heartbeats_.query(statement.sql, statement.parameters).and_then([&](const Rows& rows) {
      return orders_of(rows, heartbeat.node);
    });
  }

  const std::string url_;
  PostgresPool writers_;
  PostgresPool readers_;
  PostgresPool heartbeats_;
};

}  // namespace

Result<std::unique_ptr<cluster::SharedStore>> open_postgres_store(const std::string& url) {
  const Result<std::string> printable = printable_url(url);
  if (!printable) {
    return fail(printable.error());
  }
  Result<Postgres> database = Postgres::open(url, {});
  if (const Result<> ready = database.and_then(migrate); !ready) {
    return fail(errc::store_failed, fmt::format("cannot open '{}': {}", *printable, ready.error().message));
  }
  return std::make_unique<PostgresStore>(url);
}

std::string without_secrets(std::string_view url) { return printable_url(url).value_or("postgresql://..."); }

}  // namespace tidepool::store
