#pragma once

#include <future>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "service/queue/postgres/store.h"
#include "tests/support/service/postgres_server.h"

namespace tidepool::store {

using cluster::Claim;
using cluster::Offer;
using cluster::SharedStore;
using jobs::Record;
using jobs::State;
using test::error_of;
using test::eventually;
using test::must;
using test::PostgresServer;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline PostgresServer& server() {
  static PostgresServer one;
  return one;
}

/// A schema is much quicker to make than a database.
inline std::string new_schema() {
  static const std::string database = server().new_database();
  static int count = 0;
  PostgresServer::sql(database, fmt::format("CREATE SCHEMA s{}", ++count));
  return fmt::format("{}?options=-csearch_path%3Ds{}", database, count);
}

inline Record job(const std::string& input, Limits floors = {mib(1), {}}, std::int32_t priority = 0) {
  Record record = Record::create({input, Engine::automatic, {Output{"out.mp4"}}});
  record.request.priority = priority;
  record.status.memory.host.floor = floors.host;
  record.status.memory.device.floor = floors.device;
  return record;
}

inline Offer offer(const std::string& node = "a", Limits room = {gib(1), gib(1)}) {
  return {node, node + "/1", {Engine::automatic},  {gib(1), gib(1)}, {gib(4), gib(4)},
          room, {},          std::chrono::hours{1}};
}

inline cluster::Heartbeat heartbeat(const std::string& node, std::vector<cluster::News> news = {}) {
  return {node, "first", "report", std::move(news), std::chrono::hours{1}};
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

class SharedStoreTest : public testing::Test {
 protected:
  Record add(Record record, const std::vector<std::string>& outputs = {}) {
    must(store->enqueue(record, {}, outputs, 10'000));
    return record;
  }

  /// The input of the job that it gets, which `peek` must have foretold; empty if it gets none.
  std::string take(const Offer& from) {
    const std::optional<cluster::Candidate> foretold = must(store->peek(from));
    const std::optional<Claim> claim = must(store->claim(from));
    EXPECT_EQ(foretold ? foretold->job_id : "", claim ? claim->lease.job_id : "");
    return claim ? claim->record.request.input : "";
  }

  Claim claimed(const std::string& node = "a") { return must(store->claim(offer(node))).value(); }

  Claim started(Record record, const std::string& node = "a") {
    add(std::move(record));
    Claim claim = claimed(node);
    claim.record.start();
    must(store->hold(claim.lease, claim.record));
    return claim;
  }

  void run_out() {
    sql("UPDATE tidepool_queue SET lease_until = now() - interval '1 second' WHERE node IS NOT NULL");
  }

  std::string sql(const std::string& statement) { return PostgresServer::sql(url, statement); }
  std::unique_ptr<SharedStore> another() { return must(open_postgres_store(url)); }
  cluster::Standing standing(const std::string& id) { return must(store->standings({id})).at(id); }

  std::string url = new_schema();
  std::unique_ptr<SharedStore> store = another();
};

}  // namespace tidepool::store
