#pragma once

#include "service/queue/postgres/store.h"
#include "tests/service/queue/contract.h"
#include "tests/support/service/postgres_server.h"

namespace tidepool::store {

using test::PostgresServer;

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

inline jobs::HeartbeatMessage heartbeat(const std::string& node,
                                        std::vector<jobs::LeaseRenewal> renewals = {}) {
  return {node, "first", "report", std::move(renewals), 1h};
}

inline jobs::HeartbeatMessage joining(const std::string& node, const std::string& instance = "first") {
  return {node, instance, "report", {}, 1h, true};
}

struct PostgresTestDatabase final : TestDatabase {
  static std::unique_ptr<TestDatabase> make() { return std::make_unique<PostgresTestDatabase>(); }

  Result<std::unique_ptr<jobs::JobQueue>> open() override { return open_postgres_store(url); }
  std::string sql(const std::string& statement) override { return PostgresServer::sql(url, statement); }
  [[nodiscard]] std::string table(const std::string& name) const override { return "tidepool_" + name; }
  void set_last_event_id(std::int64_t id) override {
    sql(fmt::format("UPDATE tidepool_counters SET last_event = {}", id));
  }
  void expire_leases() override {
    sql("UPDATE tidepool_tasks SET lease_until = '-infinity' WHERE node IS NOT NULL;"
        "UPDATE tidepool_nodes SET alive_until = now() - interval '1 second'");
  }
  std::filesystem::path restore(int version) override {
    const std::string name = fmt::format(TIDEPOOL_RELEASED "/postgres-{}", 1 + version);
    url = server().new_database();
    sql(test::contents_of(name + ".sql"));
    return name + ".json";
  }
  std::string schema() override {
    return sql(R"(SELECT string_agg(line, E'\n' ORDER BY line) FROM (
      SELECT concat_ws(' ', table_name, column_name, data_type, is_nullable, collation_name, column_default)
        FROM information_schema.columns WHERE table_schema = current_schema()
      UNION SELECT indexname FROM pg_indexes WHERE schemaname = current_schema()
      UNION SELECT proname FROM pg_proc WHERE pronamespace = current_schema()::regnamespace
      UNION SELECT conname FROM pg_constraint WHERE connamespace = current_schema()::regnamespace) lines (line))");
  }
  std::string bytes_of_keys() override {
    sql("CHECKPOINT");
    return sql(R"(SELECT string_agg(encode(pg_read_binary_file(pg_relation_filepath(part)), 'escape'), '')
                  FROM pg_class, unnest(ARRAY[oid, nullif(reltoastrelid, 0)]) part
                  WHERE oid = 'tidepool_idempotency_keys'::regclass)");
  }

  std::string url = new_schema();
};

class PostgresQueue : public QueueFixture {
 protected:
  PostgresQueue() : QueueFixture(PostgresTestDatabase::make()) {}

  void let_leases_run_out() {
    sql("UPDATE tidepool_tasks SET lease_until = now() - interval '1 second' WHERE node IS NOT NULL");
  }

  std::string sql(const std::string& statement) { return database->sql(statement); }
  std::unique_ptr<jobs::JobQueue> another() { return must(database->open()); }

  const std::string url = dynamic_cast<PostgresTestDatabase&>(*database).url;
};

}  // namespace tidepool::store
