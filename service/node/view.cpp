#include "service/node/view.h"

#include <algorithm>

#include "service/queue/forms.h"

namespace tidepool::jobs {
namespace {

constexpr std::chrono::milliseconds roster_age_for_views{250};

void explain_pause(Record& record) {
  if (const std::optional<Error>& why = record.status.waits_for) {
    record.waiting = Waiting{Waiting::Reason::memory, why->message, why->shortfall};
  }
}

}  // namespace

Result<Record> JobView::get(const std::string& id) const {
  const std::optional<Record> local = scheduler_.live_record(id);
  return context_.queue.get(id).and_then([&](Record record) {
    return refresh({&record, 1}, {local ? &*local : nullptr, local ? 1U : 0U}).map([&] {
      return std::move(record);
    });
  });
}

Result<Page> JobView::list(const JobQuery& query) const {
  const std::vector<Record> local = scheduler_.live_records();
  return context_.queue.list(query, [&](std::vector<Record>& records) { return refresh(records, local); });
}

Result<> JobView::refresh(std::span<Record> records, std::span<const Record> local) const {
  std::map<std::string, Record*> elsewhere;
  std::optional<BudgetSnapshot> budget;
  const std::optional<Error> blocked = obstacle();
  for (Record& record : records) {
    const auto own = std::ranges::find(local, record.id, &Record::id);
    const bool is_newer = own != local.end() && !is_final(record.state) && own->attempts == record.attempts &&
                          (record.state == State::running || is_final(own->state));
    if (is_newer) {
      record = *own;
      explain_pause(record);
    }
    if (context_.queue.is_shared()) {
      if (!is_newer && !is_final(record.state)) {
        elsewhere[record.id] = &record;
      }
    } else if (record.state == State::queued && blocked) {
      record.waiting = explain_wait(*blocked);
    } else if (record.state == State::queued) {
      if (!budget) {
        budget = context_.budget.snapshot();
      }
      const AdmissionCandidate task{
          .floor = record.status.memory.floor(), .priority = record.request.priority, .job_id = record.id};
      record.waiting = explain_wait(record.id, scheduler_.wait_cause(task), *budget);
    }
  }
  return elsewhere.empty() ? Result<>{} : refresh_from_cluster(elsewhere);
}

Result<> JobView::refresh_from_cluster(const std::map<std::string, Record*>& records) const {
  std::vector<std::string> ids;
  std::ranges::transform(records, std::back_inserter(ids), [](const auto& entry) { return entry.first; });
  return context_.queue.tasks_of(ids).map([&](const std::vector<Task>& tasks) {
    std::optional<cluster::Peers> peers;
    for (const Task& task : tasks) {
      Record& record = *records.at(task.id().job_id);
      if (record.state == State::queued) {
        if (!peers) {
          peers = context_.roster.recent(roster_age_for_views);
        }
        record.waiting = explain_wait(task, *peers);
      } else if (Result<Status> status = wire::parse_as<Status>(task.progress)) {
        record.status = std::move(*status);
        explain_pause(record);
      }
    }
  });
}

Result<std::optional<Record>> JobView::recall(const Idempotency& key) const {
  using Found = Result<std::optional<Record>>;
  return context_.queue.recall(key).and_then([&](const std::optional<std::string>& id) -> Found {
    if (!id) {
      return std::nullopt;
    }
    Result<Record> record = get(*id);
    if (!record && record.error().is(errc::job_not_found)) {
      return std::nullopt;  // The job was deleted meanwhile.
    }
    return record ? Found{std::move(*record)} : fail(record.error());
  });
}

QueueSummary JobView::summary() const {
  QueueSummary summary;
  for (const Record& record : scheduler_.live_records()) {
    summary.running += record.state == State::running ? 1 : 0;
    summary.observed = summary.observed + record.status.observed;
  }
  if (context_.options.role == cluster::NodeRole::worker) {
    return summary;
  }
  const bool shared = context_.queue.is_shared();
  Result<std::vector<TaskGroup>> groups = context_.queue.queued_groups();
  const cluster::Peers peers = groups ? context_.roster.recent(roster_age_for_views) : context_.roster.last();
  for (const cluster::Peer& peer : peers) {
    summary.running += peer.name == context_.options.name ? 0 : peer.report.jobs.size();
  }
  const std::optional<Error> blocked = !groups ? groups.error() : shared ? std::nullopt : obstacle();
  const auto reason_for = [&](const Task& task) {
    if (blocked || shared) {
      return (blocked ? explain_wait(*blocked) : explain_wait(task, peers)).reason;
    }
    return scheduler_.wait_cause({.floor = task.need.demand(), .job_id = task.id().job_id}).reason();
  };
  const std::scoped_lock lock{mutex_};
  if (groups) {
    last_groups_ = std::move(*groups);
  }
  for (const auto& [sample, count, oldest] : last_groups_) {
    summary.queued += count;
    summary.waiting[reason_for(sample)] += count;
    const TaskNeed total{{sample.need.floors.host * count, sample.need.floors.device * count},
                         shared ? cluster::any_gpu() : sample.need.gpu};
    summary.queued_floors = summary.queued_floors + total.demand();
    summary.oldest_queued = std::min(oldest, summary.oldest_queued.value_or(Time::max()));
  }
  return summary;
}

Demand JobView::observed(const std::string& id) const {
  const std::optional<Record> record = scheduler_.live_record(id);
  return record ? record->status.observed : Demand{};
}

}  // namespace tidepool::jobs
