// What only PostgreSQL must do: deliveries on several nodes, signals, opening it, and surviving an outage.
#include <atomic>

#include "service/net/webhooks/sender.h"
#include "service/queue/postgres/connection.h"
#include "service/queue/postgres/url.h"
#include "tests/service/queue/postgres_fixture.h"

namespace tidepool::store {
namespace {

std::string address_in(const std::string& url) {
  return url.substr(url.find('@') + 1, url.rfind('/') - url.find('@') - 1);
}

TEST_F(PostgresQueue, AClaimPassesOverATaskThatIsBeingClaimed) {
  const std::vector<jobs::TaskId> choices{{add("locked").id}, {add("next").id}};
  Postgres rival = must(Postgres::open(url, {}));
  must(rival.script(
      fmt::format("BEGIN; SELECT FROM tidepool_tasks WHERE id = '{}' FOR UPDATE", choices[0].job_id), {}));
  EXPECT_EQ(must(store->claim(choices, "a", 1h)).value().record.request.input, "next");
  EXPECT_FALSE(must(store->claim(choices, "a", 1h)));
  must(rival.script("ROLLBACK", {}));
  EXPECT_EQ(must(store->claim(choices, "a", 1h)).value().record.request.input, "locked");
}

TEST_F(PostgresQueue, ListsThatWaitForTheServerLeaveAConnectionForGets) {
  const std::string id = add("a", State::queued, {{"team", "news"}}).id;
  Postgres rival = must(Postgres::open(url, {}));
  must(rival.script("BEGIN; LOCK TABLE tidepool_labels", {}));
  auto lists = std::async(std::launch::async, [&] {
    together(4,
             [&](int /*number*/) { EXPECT_THAT(found({.labels = {{"team", "news"}}}), ElementsAre("a")); });
  });
  EXPECT_TRUE(eventually([&] { return sql("SELECT count(*) FROM pg_locks WHERE NOT granted") != "0"; }));
  for (int i = 0; i < 10; ++i) {
    EXPECT_EQ(must(store->get(id)).id, id);
  }
  EXPECT_EQ(sql("SELECT count(*) FROM pg_locks WHERE NOT granted"), "1");
  must(rival.script("ROLLBACK", {}));
  lists.get();
}

TEST_F(PostgresQueue, TimesFilterExactlyThoughTheNodesClocksDiffer) {
  const std::vector<int> seconds{1, 5, 2, 6, 3, 7, 7, 12, 9, 20};
  for (const int second : seconds) {
    Record record = job(std::to_string(second));
    record.created_at = jobs::Time{second * 1s};
    add(record);
  }
  for (int limit = 0; limit < 22; ++limit) {
    const jobs::Time time{limit * 1s};
    const auto before = std::ranges::count_if(seconds, [&](int second) { return second < limit; });
    EXPECT_EQ(std::ssize(must(store->list({.created_before = time})).jobs), before);
    EXPECT_EQ(std::ssize(must(store->list({.created_after = time})).jobs), std::ssize(seconds) - before);
  }
}

TEST_F(PostgresQueue, OneNodeHasEachAttemptOfADelivery) {
  Record record = job("a");
  record.webhook = jobs::Webhook{"https://hooks.invalid/"};
  must(store->cancel(add(record).id));
  const jobs::Delivery first = must(store->due(jobs::now(), 1)).at(0);
  EXPECT_TRUE(must(store->reserve(first, 1h)));
  EXPECT_FALSE(must(store->reserve(first, 1h)));
  EXPECT_THAT(must(store->due(jobs::now(), 1)), IsEmpty());

  const jobs::Webhook refused{first.webhook.url, jobs::WebhookState::pending, 1, "refused", jobs::Time{}};
  must(store->note_attempt(record.id, refused));
  EXPECT_FALSE(must(store->reserve(first, 1h)));
  const jobs::Delivery second = must(store->due(jobs::now(), 1)).at(0);
  EXPECT_TRUE(must(store->reserve(second, 1ms)));
  EXPECT_TRUE(eventually([&] { return must(store->reserve(second, 1h)); }));
  must(store->note_attempt(record.id, {first.webhook.url, jobs::WebhookState::delivered, 2}));
  must(store->note_attempt(record.id, refused));
  EXPECT_EQ(must(store->get(record.id)).webhook.value().state, jobs::WebhookState::delivered);
}

TEST_F(PostgresQueue, SendersOnSeveralNodesMakeEachAttemptOnce) {
  constexpr std::size_t count = 40;
  for (std::size_t i = 0; i < count; ++i) {
    Record record = job("a");
    // No host is allowed, so each attempt fails without a call.
    record.webhook = jobs::Webhook{"https://hooks.invalid/"};
    must(store->cancel(add(record).id));
  }
  std::atomic<std::size_t> attempts = 0;
  const jobs::Time now = jobs::now();
  const webhooks::SenderOptions options{
      .clock = [&] { return now; }, .on_attempt = [&](const jobs::Delivery& /*delivery*/) { ++attempts; }};
  {
    const auto other = another();
    const auto first = must(webhooks::Sender::start(*store, options));
    const auto second = must(webhooks::Sender::start(*other, options));
    EXPECT_TRUE(eventually([&] { return sql("SELECT min(attempts) FROM tidepool_webhooks") == "1"; }));
  }
  EXPECT_EQ(attempts, count);
}

TEST_F(PostgresQueue, AListenerHearsEverySignalAndOutlivesARestart) {
  using Signal = jobs::QueueSignal;
  std::array<std::atomic<int>, 3> heard{};
  const auto hears = [&](Signal signal) {
    return eventually([&] { return heard.at(static_cast<std::size_t>(signal)).exchange(0) > 0; });
  };
  const auto other = another();
  const std::jthread listener{[&](const std::stop_token& stop) {
    other->listen([&](Signal signal) { ++heard.at(static_cast<std::size_t>(signal)); }, stop);
  }};
  ASSERT_TRUE(hears(Signal::work) && hears(Signal::heartbeat) && hears(Signal::delivery));
  server().restart();
  ASSERT_TRUE(hears(Signal::work) && hears(Signal::heartbeat) && hears(Signal::delivery));

  Record record = job("a");
  record.webhook = jobs::Webhook{"https://hooks.invalid/"};
  add(record);
  EXPECT_TRUE(hears(Signal::work));
  must(store->release(claimed().task, record));
  EXPECT_TRUE(hears(Signal::work));
  must(store->heartbeat(joining("a")));
  must(store->set_drained("a", true));
  EXPECT_TRUE(hears(Signal::heartbeat));
  EXPECT_FALSE(must(store->claim({{record.id}}, "a", 1h))) << "a drained node gets no job";
  must(store->set_drained("a", false));
  EXPECT_TRUE(hears(Signal::heartbeat));
  claimed();
  must(store->cancel(record.id));
  EXPECT_TRUE(hears(Signal::heartbeat) && hears(Signal::delivery));
}

TEST_F(PostgresQueue, TheFirstCallsAfterACrashOfTheServerSucceedAndNothingIsLost) {
  const ClaimedTask claim = started(job("a"));
  must(store->heartbeat(heartbeat("a", {{claim.task.lease}})));
  must(store->get(claim.record.id));
  server().crash();
  server().start();
  EXPECT_EQ(must(store->get(claim.record.id)).state, State::running);
  must(store->update(claim.task, claim.record));
  EXPECT_THAT(must(store->heartbeat(heartbeat("a", {{claim.task.lease}}))).lost, IsEmpty());

  server().stop();
  const Error error = error_of(store->try_writing());
  server().start();
  EXPECT_EQ(error.code, "store_failed");
  EXPECT_THAT(error.message, HasSubstr("refused"));
  must(store->try_writing());
}

TEST_F(PostgresQueue, AFrozenServerHangsNoCall) {
  const Record record = add(job("a"));
  // More than the sockets hold.
  const Record large = job(std::string(mib(16).count(), 'a'));
  server().freeze();
  together(7, [&](int number) {
    if (number == 6) {
      const std::jthread listener{[&](const std::stop_token& stop) { store->listen([](auto) {}, stop); }};
      EXPECT_EQ(error_of(open_postgres_store(url)).code, "store_failed");
      return;
    }
    const Error error = number == 0                  ? error_of(store->enqueue(large, {}))
                        : number == 1                ? error_of(store->heartbeat(heartbeat("a")))
                        : number == 2 || number == 3 ? error_of(store->list({}))
                                                     : error_of(store->get(record.id));
    EXPECT_EQ(error.code, "store_failed");
    EXPECT_THAT(error.message, HasSubstr("in time"));
  });
  server().thaw();
  EXPECT_EQ(claimed().record.id, record.id);
}

TEST(PostgresStoreTest, NodesThatStartTogetherMigrateOnceAndInSilence) {
  const std::string url = new_schema();
  testing::internal::CaptureStderr();
  together(8, [&](int /*number*/) { must(must(open_postgres_store(url))->enqueue(job("a"), {})); });
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  EXPECT_EQ(must(must(open_postgres_store(url))->last_event_id()), 8);
  EXPECT_EQ(PostgresServer::sql(url,
                                "SELECT count(*) FROM pg_class WHERE relname NOT LIKE 'tidepool\\_%'"
                                " AND relnamespace = current_schema()::regnamespace"),
            "0");
}

TEST(PostgresStoreTest, RefusesANewerSchemaAndADatabaseThatCannotHoldIt) {
  const std::string url = server().new_database();
  must(open_postgres_store(url));
  PostgresServer::sql(url, "INSERT INTO tidepool_schema VALUES (99)");
  EXPECT_THAT(error_of(open_postgres_store(url)).message, HasSubstr("is version 99"));
  EXPECT_THAT(error_of(open_postgres_store(url + "?options=-csearch_path%3Dnone")).message,
              HasSubstr("search_path"));
  PostgresServer::sql(url, "CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0");
  EXPECT_THAT(error_of(open_postgres_store(url + "?dbname=latin")).message, HasSubstr("must be UTF8"));
  PostgresServer::sql(url, "DROP DATABASE latin");
}

// `sql` states no version of the schema, and nor did the first release.
TEST(PostgresStoreTest, AfterAMigrationAnOlderNodeIsToldToUpgradeAndCanChangeNothing) {
  PostgresTestDatabase database;
  database.restore(0);
  const auto store = must(database.open());
  const auto refusal_of = [&](const std::string& statement) -> std::string {
    try {
      return "no refusal: " + database.sql(statement);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  };
  database.expire_leases();
  for (const char* statement :
       {"SELECT * FROM tidepool_beat(false, 'old', '', '', '1 minute', '{}', '{}', '{}')",
        "SELECT tidepool_take_over('old', 1000)"}) {
    EXPECT_THAT(refusal_of(statement), HasSubstr("upgrade this node")) << statement;
  }
  // Older nodes claim and write jobs through the two types.
  for (const char* statement :
       {"SELECT NULL::tidepool_offer", "SELECT NULL::tidepool_record",
        "SELECT tidepool_take_over('old', 1000 * interval '1 millisecond')",
        "SELECT request FROM tidepool_idempotency_keys", "SELECT reserved_until FROM tidepool_webhooks"}) {
    EXPECT_THAT(refusal_of(statement), HasSubstr("does not exist")) << statement;
  }
  EXPECT_EQ(must(store->take_over("new", 1h)).value().record.request.input, "long.mkv");
}

TEST(PostgresStoreTest, PassesOverAHostThatTakesNoWritesUnlessTheUrlSaysOtherwise) {
  const std::string primary = server().new_database();
  PostgresServer standby;
  const std::string its_own = standby.new_database();
  const std::string database = primary.substr(primary.rfind('/') + 1);
  if (!its_own.ends_with('/' + database)) {
    PostgresServer::sql(its_own, "CREATE DATABASE " + database);
  }
  PostgresServer::sql(its_own, fmt::format("ALTER ROLE tidepool PASSWORD '{}'", server().password()));
  standby.restart({"default_transaction_read_only=on"});

  std::string both = primary;
  both.insert(both.find('@') + 1, address_in(its_own) + ',');
  must(must(open_postgres_store(both))->enqueue(job("a"), {}));
  EXPECT_EQ(PostgresServer::sql(primary, "SELECT count(*) FROM tidepool_jobs"), "1");
  EXPECT_THAT(error_of(open_postgres_store(both + "?target_session_attrs=any")).message,
              HasSubstr("read-only"));
}

TEST(PostgresStoreTest, NamesAParameterThatLibpqDoesNotKnow) {
  const Error error = error_of(open_postgres_store(new_schema() + "&ssl=true&ssl_mode=require"));
  EXPECT_EQ(error.code, "invalid_setting");
  EXPECT_THAT(error.message, HasSubstr("no parameter named 'ssl_mode'"));
}

TEST(PostgresStoreTest, NoErrorShowsAPassword) {
  const std::string url = new_schema();
  const std::string host = address_in(url);
  const Error wrong = error_of(open_postgres_store(fmt::format("postgresql://tidepool:hush@{}/db", host)));
  EXPECT_EQ(wrong.code, "store_failed");
  EXPECT_THAT(wrong.message,
              testing::AllOf(HasSubstr("password authentication failed"), Not(HasSubstr("hush"))));

  for (const char* form :
       {"postgresql://u:hush%zz@{}/db", "postgresql://u:hush/hush@{}/db", "postgresql://u:hush@hush@{}/db",
        "postgresql://{}/db?password=hush&hush", "postgresql://{}/db?password=a&hush=b",
        "postgresql://{}?password=hush@hush", "postgresql://u:hush@[{}/db", "postgresql://{},u:hush/db",
        "postgresql:/u:hush@{}/db"}) {
    const std::string malformed = fmt::format(fmt::runtime(form), host);
    ASSERT_FALSE(printable_url(malformed));
    const Error error = error_of(open_postgres_store(malformed));
    EXPECT_EQ(error.code, "invalid_setting");
    EXPECT_THAT(error.message, Not(HasSubstr("hush")));
  }
  EXPECT_EQ(must(printable_url("postgresql://u:hush@a:1,b:2/db?sslpassword=hush")),
            "postgresql://u@a:1,b:2/db");
  EXPECT_EQ(must(printable_url("postgres://[::1]:1/db?password=hush")), "postgres://[::1]:1/db");
  EXPECT_EQ(must(printable_url("postgres://u@a:1")), "postgres://u@a:1");
}

}  // namespace

DatabaseKind tested_database() { return {"PostgreSQL", PostgresTestDatabase::make}; }

}  // namespace tidepool::store
