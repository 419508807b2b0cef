#include "service/queue/job_queue.h"

#include <algorithm>

#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/spec/location.h"
#include "service/queue/errors.h"
#include "service/queue/forms.h"
#include "service/queue/rows.h"
#include "service/queue/stored_form.h"

namespace tidepool::jobs {
namespace {

namespace json = wire::json;
using namespace store;
using std::chrono::milliseconds;

/// A try fails only if a node has claimed, started or released the task in that instant.
constexpr int max_cancel_tries = 20;

void ignore_rows(const Rows& /*rows*/) {}

tl::unexpected<Error> job_not_found(std::string_view id) {
  return fail(errc::job_not_found, fmt::format("there is no job '{}'", id));
}

Result<std::optional<ClaimedTask>> claimed_in(const Rows& rows) {
  if (rows.empty()) {
    return std::nullopt;
  }
  return claimed_task_of(rows[0]).map([](ClaimedTask claimed) { return std::optional{std::move(claimed)}; });
}

}  // namespace

Result<> JobQueue::enqueue(const Record& record, const std::optional<Idempotency>& key,
                           const std::vector<std::string>& outputs, std::size_t max_queued,
                           const std::vector<std::string>& marks) {
  json::array labels;
  for (const auto& [name, value] : record.labels) {
    labels.push_back(json::array{boost::algorithm::hex_lower(name), boost::algorithm::hex_lower(value)});
  }
  const SqlArguments arguments =
      job_arguments(record, {{"created_at", sql_time(record.created_at)},
                             {"rank", -std::int64_t{record.request.priority}},
                             {"engine", std::string{name_of(record.request.engine)}},
                             {"labels", wire::print(labels)},
                             {"key", key ? key->key : SqlValue{}},
                             {"request_hash", key ? request_hash(key->request) : SqlValue{}},
                             {"webhook", record.webhook ? record.webhook->url : SqlValue{}},
                             {"paths", path_hashes(outputs, marks)},
                             {"max_queued", sql_count(max_queued)}});
  return database_->call("insert", arguments).and_then([&](const Rows& rows) -> Result<> {
    const std::string refusal = rows.empty() ? "" : rows[0][0];
    if (refusal == errc::idempotency_conflict.code) {
      return fail(errc::idempotency_conflict, fmt::format("this Idempotency-Key made job {}", rows[0][1]));
    }
    if (refusal == errc::output_conflict.code) {
      const auto output = static_cast<std::size_t>(integer_of(rows[0][3]));
      return fail(errc::output_conflict,
                  fmt::format("job {}, which is {}, needs the path '{}' too", rows[0][1], rows[0][2],
                              outputs.at(output)),
                  pipeline::output_field("path", output));
    }
    return refusal == errc::queue_full.code ? fail(queue_full(max_queued)) : Result<>{};
  });
}

Result<std::optional<Record>> JobQueue::cancel(const std::string& id) {
  for (int tries = 0; tries < max_cancel_tries; ++tries) {
    // The task is read before the job. If its lease is unchanged at the write, then so is the job.
    const Result<std::vector<Task>> tasks = tasks_of({id});
    Result<Record> record = tasks.and_then([&](const auto& /*tasks*/) { return get(id); });
    if (!record) {
      return fail(record.error());
    }
    if (tasks->empty() || is_final(record->state)) {
      return std::nullopt;
    }
    if (record->state == State::running) {
      const Result<Rows> marked = database_->call("cancel_running", {{"id", id}});
      if (!marked || !marked->empty()) {
        return marked.map([](const Rows& /*rows*/) { return std::optional<Record>{}; });
      }
      continue;
    }
    record->cancel();
    const Result<> written = write(tasks->front(), *record, true);
    if (written || !written.error().is(errc::lease_lost)) {
      return written.map([&] { return std::optional{std::move(*record)}; });
    }
  }
  return fail(errc::store_failed, fmt::format("job {} kept changing while it was being cancelled", id));
}

Result<> JobQueue::remove(const std::string& id) {
  return get(id).and_then([&](const Record& record) -> Result<> {
    if (!is_final(record.state)) {
      return fail(errc::job_unfinished,
                  fmt::format("job {} is {}; cancel it before you delete it", id, name_of(record.state)));
    }
    return database_
        ->call("remove", {{"id", id},
                          {"state", "deleted"},
                          {"reply", wire::print(to_json(record))},
                          {"now", sql_time(now())}})
        .and_then([&](const Rows& refusal) { return refusal.empty() ? Result<>{} : job_not_found(id); });
  });
}

Result<std::size_t> JobQueue::prune(Time finished_before, std::size_t limit) {
  return database_->call("prune", {{"before", sql_time(finished_before)}, {"count", sql_count(limit)}})
      .map([](const Rows& rows) { return rows.size(); });
}

Result<> JobQueue::try_writing() { return database_->call("try_writing", {}).map(ignore_rows); }

Result<Record> JobQueue::get(const std::string& id) {
  return database_
      ->read(fmt::format("SELECT {} FROM tidepool_job_rows WHERE id = $1", record_columns()), {sql_name(id)})
      .and_then([&](const Rows& rows) { return rows.empty() ? job_not_found(id) : record_of(rows[0]); });
}

Result<std::optional<std::string>> JobQueue::recall(const Idempotency& key) {
  return database_
      ->read(
          "SELECT id, request_hash FROM tidepool_idempotency_keys JOIN tidepool_jobs USING (sequence)"
          " WHERE key = $1",
          {key.key})
      .and_then([&](const Rows& rows) -> Result<std::optional<std::string>> {
        if (!rows.empty() && rows[0][1] != request_hash(key.request)) {
          return fail(errc::idempotency_conflict,
                      fmt::format("this Idempotency-Key made job {}, from another request", rows[0][0]));
        }
        return rows.empty() ? std::nullopt : std::optional{rows[0][0]};
      });
}

Result<std::vector<Record>> JobQueue::unfinished() {
  const std::string sql =
      fmt::format("SELECT {} FROM tidepool_job_rows WHERE state IN ('queued', 'running') ORDER BY sequence",
                  record_columns());
  return each<Record>(database_->scan(sql, {}), record_of);
}

Result<std::size_t> JobQueue::queued_count() {
  return database_->read("SELECT queued FROM tidepool_counters", {}).map([](const Rows& rows) {
    return static_cast<std::size_t>(integer_of(rows.at(0)[0]));
  });
}

Result<std::vector<JobEvent>> JobQueue::events(std::int64_t after, std::size_t limit) {
  return each<JobEvent>(
      database_->scan(
          "SELECT id, type, time, job_id, job FROM tidepool_events WHERE id > $1 ORDER BY id LIMIT $2",
          {after, sql_count(limit)}),
      event_of);
}

Result<std::int64_t> JobQueue::last_event_id() {
  return database_->read("SELECT max(id) FROM tidepool_events", {}).map([](const Rows& rows) {
    return integer_of(rows.at(0)[0]);
  });
}

Result<std::vector<Task>> JobQueue::front(std::size_t count) {
  return each<Task>(database_->call("front", {{"count", sql_count(count)}}), task_of);
}

Result<std::vector<Task>> JobQueue::first_of_each_shape() {
  return each<Task>(database_->call("first_of_each_shape", {}), task_of);
}

Result<std::vector<Task>> JobQueue::tasks_of(const std::vector<std::string>& job_ids) {
  SqlValues ids;
  std::string places = "NULL";
  for (const std::string& id : job_ids) {
    ids.push_back(sql_name(id));
    places += fmt::format(", ${}", ids.size());
  }
  return each<Task>(
      database_->read(fmt::format("SELECT * FROM tidepool_task_rows WHERE id IN ({})", places), ids),
      task_of);
}

Result<std::vector<TaskGroup>> JobQueue::queued_groups() {
  return each<TaskGroup>(database_->scan(group_query, {}), group_of);
}

Result<std::optional<ClaimedTask>> JobQueue::claim(const std::vector<TaskId>& choices,
                                                   const std::string& node, milliseconds duration) {
  json::array ids;
  for (const TaskId& id : choices) {
    ids.push_back(json::array{id.job_id, id.number});
  }
  return database_
      ->call("claim", {{"choices", wire::print(ids)}, {"node", node}, {"duration", duration.count()}})
      .and_then(claimed_in);
}

Result<std::optional<ClaimedTask>> JobQueue::take_over(const std::string& node, milliseconds duration) {
  return database_->call("take_over", {{"node", node}, {"duration", duration.count()}}).and_then(claimed_in);
}

Result<> JobQueue::update(const Task& task, const Record& record) { return write(task, record); }

Result<> JobQueue::release(const Task& task, Record& record) {
  return write(task, record).or_else([&](const Error& error) -> Result<> {
    if (!error.is(errc::cancelled)) {
      return fail(error);
    }
    record.cancel();
    return write(task, record);
  });
}

Result<> JobQueue::write(const Task& task, const Record& record, bool only_if_queued) {
  const Lease& lease = task.lease;
  const bool runs = record.state == State::running;
  const bool yields_to_cancel = runs ? record.publication && !record.cancelling : !is_final(record.state);
  const SqlArguments arguments =
      job_arguments(record, {{"number", std::int64_t{lease.task.number}},
                             {"node", lease.node.empty() ? SqlValue{} : lease.node},
                             {"claim", lease.task.job_id == record.id ? lease.claim : -1},
                             {"turn", std::chrono::steady_clock::now().time_since_epoch().count()},
                             {"only_if_queued", std::int64_t{only_if_queued}},
                             {"yields_to_cancel", std::int64_t{yields_to_cancel}},
                             {"assessments", print_assessments(task.assessments)}});
  return database_->call("update", arguments).and_then([&](const Rows& refusal) -> Result<> {
    if (!refusal.empty()) {
      return refusal[0][0] == errc::cancelled.code
                 ? fail(cancelled())
                 : fail(errc::lease_lost, fmt::format("this node no longer holds job {}", record.id));
    }
    // The job's earlier versions hold the secrets in its URLs.
    if (is_final(record.state) && record.request != pipeline::shown(record.request)) {
      database_->erase_old_rows();
    }
    return {};
  });
}

Result<HeartbeatReply> JobQueue::heartbeat(const HeartbeatMessage& message) {
  json::array renewals;
  for (const auto& [lease, progress] : message.renewals) {
    renewals.push_back(json::array{lease.task.job_id, lease.task.number, lease.claim, progress});
  }
  const SqlArguments arguments{{"node", message.node},
                               {"instance", message.instance},
                               {"report", message.report},
                               {"renewals", wire::print(renewals)},
                               {"duration", message.duration.count()},
                               {"joining", std::int64_t{message.joining}}};
  return database_->call("heartbeat", arguments).and_then([&](const Rows& rows) -> Result<HeartbeatReply> {
    HeartbeatReply reply;
    for (const Row& row : rows) {
      if (row[0] == errc::node_name_taken.code) {
        return fail(errc::node_name_taken, fmt::format("another node named '{}' is alive", message.node));
      }
      if (row[0] == "drain") {
        reply.drain = true;
      } else if (const Lease& lease = message.renewals.at(integer_of(row[1])).lease; row[0] == "lost") {
        reply.lost.push_back(lease);
      } else {
        reply.cancelled.push_back(lease.task.job_id);
      }
    }
    return reply;
  });
}

Result<> JobQueue::leave(const std::string& node, const std::string& instance) {
  return database_->call("leave", {{"node", node}, {"instance", instance}}).map(ignore_rows);
}

Result<std::vector<ClusterMember>> JobQueue::members() {
  return each<ClusterMember>(
      is_shared() ? database_->read("SELECT * FROM tidepool_members ORDER BY name", {}) : Rows{},
      [](Row& row) {
        return ClusterMember{row[0], std::move(row[1]), row[2] == "t", row[3] == "t",
                             time_of(row[4]).value_or(Time{})};
      });
}

Result<> JobQueue::set_drained(const std::string& node, bool drained) {
  return database_->call("set_drained", {{"node", sql_name(node)}, {"drained", std::int64_t{drained}}})
      .and_then([&](const Rows& rows) {
        return rows.empty() ? fail(errc::node_not_found, fmt::format("there is no node '{}'", node))
                            : Result<>{};
      });
}

Result<std::vector<Delivery>> JobQueue::due(Time now, std::size_t limit) {
  return each<Delivery>(
      database_->read("SELECT * FROM tidepool_deliveries WHERE next_attempt_at <= $1 ORDER BY next_attempt_at"
                      " LIMIT $2",
                      {sql_time(now), sql_count(limit)}),
      delivery_of);
}

Result<bool> JobQueue::reserve(const Delivery& delivery, milliseconds time) {
  if (!is_shared()) {
    return true;
  }
  return database_
      ->call("reserve_delivery", {{"id", delivery.job_id},
                                  {"attempts", std::int64_t{delivery.webhook.attempts}},
                                  {"duration", time.count()}})
      .map([](const Rows& rows) { return !rows.empty(); });
}

Result<> JobQueue::note_attempt(const std::string& job_id, const Webhook& webhook) {
  const bool pending = webhook.state == WebhookState::pending;
  return database_
      ->call("note_attempt", {{"id", job_id},
                              {"state", std::string{name_of(webhook.state)}},
                              {"attempts", std::int64_t{webhook.attempts}},
                              {"error", webhook.last_error},
                              {"next_at", sql_time(pending ? webhook.next_attempt_at : std::nullopt)}})
      .map(ignore_rows);
}

}  // namespace tidepool::jobs
