#pragma once

#include <gmock/gmock.h>

#include "api/http/routes.h"
#include "service/node/job_service.h"
#include "service/queue/sqlite/store.h"
#include "service/wire/conversions.h"
#include "tests/api/running_server.h"
#include "tests/support/service/fake_workers.h"

namespace tidepool::http {

using test::must;
using test::number_at;
using test::Reply;
using test::text_at;

inline std::string job(const std::string& name, std::uint32_t mebibytes) {
  return wire::print(wire::to_json(test::FakeWorkers::job(name, mebibytes)));
}

class RoutesTest : public testing::Test {
 protected:
  std::string submit(const std::string& name, std::uint32_t mebibytes) {
    return client.request("POST", "/v1/jobs", job(name, mebibytes)).headers.at("location");
  }

  /// Reads `target` after the scheduler has handled all pending changes. The cancel is there only to wait for
  /// that.
  wire::json::value get(const std::string& target) {
    EXPECT_FALSE(scheduler->cancel("none"));
    return client.request("GET", target).json();
  }

  test::ScratchFolder folder;
  Metrics metrics;
  BudgetHistory history;
  std::unique_ptr<jobs::JobQueue> store = must(store::open_sqlite_store(folder / "jobs.sqlite"));
  Budget budget{{mib(100), mib(50)}};
  test::FakeWorkers workers{budget};
  std::unique_ptr<jobs::JobService> scheduler = must(jobs::JobService::start(
      *store, workers, must(jobs::MediaRoot::open(folder.path())), budget,
      {.max_jobs = 2, .on_change = [this](const jobs::Record& record) { metrics.count_change(record); }}));
  const Router router = make_router({*scheduler, metrics, history, wire::built_in_presets(),
                                     must(webhooks::AllowedHosts::parse({"hooks.invalid"}))});
  test::RunningServer server{router};
  test::HttpClient client = server.connect();
};

}  // namespace tidepool::http
