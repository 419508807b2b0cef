#pragma once

#include <future>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "service/queue/forms.h"
#include "service/queue/job_queue.h"
#include "tests/support/service/scratch.h"

namespace tidepool::store {

using namespace std::chrono_literals;
using jobs::ClaimedTask;
using jobs::Record;
using jobs::State;
using test::error_of;
using test::eventually;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline Record job(const std::string& input, Limits floors = {mib(1), {}}, std::int32_t priority = 0) {
  Record record = Record::create({input, Engine::automatic, {Output{"out.mp4"}}});
  record.request.priority = priority;
  record.status.memory.host.floor = floors.host;
  record.status.memory.device.floor = floors.device;
  return record;
}

inline std::vector<std::string> inputs(const std::vector<Record>& records) {
  std::vector<std::string> names;
  std::ranges::transform(records, std::back_inserter(names),
                         [](const Record& one) { return one.request.input; });
  return names;
}

inline std::vector<std::string> inputs(const std::vector<jobs::ListedJob>& listed) {
  std::vector<std::string> names;
  names.reserve(listed.size());
  for (const jobs::ListedJob& one : listed) {
    names.emplace_back(must(wire::parse(one.json)).at_pointer("/request/input").as_string());
  }
  return names;
}

/// Runs `work` on that many threads at once, and gives each its number.
inline void together(int count, const std::function<void(int)>& work) {
  std::vector<std::future<void>> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) {
    threads.push_back(std::async(std::launch::async, work, i));
  }
  for (std::future<void>& thread : threads) {
    thread.get();
  }
}

/// An empty database, with direct access to its tables.
class TestDatabase {
 public:
  virtual ~TestDatabase() = default;

  [[nodiscard]] virtual Result<std::unique_ptr<jobs::JobQueue>> open() = 0;
  /// Returns the first value of the result; empty if it has none.
  virtual std::string sql(const std::string& statement) = 0;
  [[nodiscard]] virtual std::string table(const std::string& name) const = 0;
  virtual void set_last_event_id(std::int64_t id) = 0;
  virtual void expire_leases() = 0;
  /// Replaces the database, which must be closed, with one that an earlier version wrote: 0 is the first
  /// release, and 1 the schema after it. Returns the file with that version's requests and replies.
  /// released/record made both files.
  virtual std::filesystem::path restore(int version) = 0;
  /// Describes the tables, so that two databases can be compared.
  virtual std::string schema() = 0;
  /// The bytes of the files that hold the idempotency keys, including whatever was deleted from them.
  virtual std::string bytes_of_keys() = 0;
};

class QueueFixture : public testing::Test {
 protected:
  explicit QueueFixture(std::unique_ptr<TestDatabase> empty)
      : database(std::move(empty)), store(must(database->open())) {}

  Record add(Record record, const std::vector<std::string>& outputs = {}) {
    must(store->enqueue(record, {}, outputs));
    return record;
  }

  /// Adds a queued or finished job, one second after the last.
  Record add(const std::string& input, State state = State::queued, jobs::Labels labels = {}) {
    Record record = job(input);
    record.labels = std::move(labels);
    record.state = state;
    record.created_at = clock += 1s;
    record.finished_at = is_final(state) ? std::optional{clock} : std::nullopt;
    return add(record);
  }

  /// Claims the first free task.
  ClaimedTask claimed(const std::string& node = "a") {
    return must(store->claim({must(store->front(1)).at(0).id()}, node, 1h)).value();
  }

  ClaimedTask started(Record record, const std::string& node = "a") {
    ClaimedTask claim = must(store->claim({{add(std::move(record)).id}}, node, 1h)).value();
    claim.record.start();
    must(store->update(claim.task, claim.record));
    return claim;
  }

  jobs::Task task_of(const std::string& id) { return must(store->tasks_of({id})).at(0); }

  std::vector<std::string> inputs_of(const std::vector<jobs::Task>& tasks) {
    std::vector<Record> records;
    std::ranges::transform(tasks, std::back_inserter(records),
                           [&](const jobs::Task& task) { return must(store->get(task.id().job_id)); });
    return inputs(records);
  }

  std::vector<std::string> found(const jobs::JobQuery& query) {
    return inputs(must(store->list(query)).jobs);
  }

  [[nodiscard]] bool holds(const std::string& secret) const {
    return database->bytes_of_keys().find(secret) != std::string::npos;
  }

  Result<> reopen() {
    store.reset();
    return database->open().map([&](auto opened) { store = std::move(opened); });
  }

  jobs::Time clock{};
  std::unique_ptr<TestDatabase> database;
  std::unique_ptr<jobs::JobQueue> store;
};

struct DatabaseKind {
  std::string name;
  std::unique_ptr<TestDatabase> (*make)();

  friend std::ostream& operator<<(std::ostream& out, const DatabaseKind& kind) { return out << kind.name; }
};

/// Each database's own test file defines this.
DatabaseKind tested_database();

/// What the queue must do on every database.
class QueueContract : public testing::WithParamInterface<DatabaseKind>, public QueueFixture {
 protected:
  QueueContract() : QueueFixture(GetParam().make()) {}
};

}  // namespace tidepool::store
