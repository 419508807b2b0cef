#include "service/queue/postgres/store.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "service/common/sleep.h"
#include "service/queue/errors.h"
#include "service/queue/postgres/list.h"
#include "service/queue/postgres/pool.h"
#include "service/queue/postgres/schema.h"
#include "service/queue/postgres/url.h"

namespace tidepool::store {
namespace {

using jobs::QueueSignal;

constexpr std::chrono::milliseconds reconnect_interval{500};

constexpr std::array<std::pair<std::string_view, QueueSignal>, 3> signal_payloads{
    {{"work", QueueSignal::work},
     {"heartbeat", QueueSignal::heartbeat},
     {"delivery", QueueSignal::delivery}}};

/// Returns when the connection breaks, or at `stop`.
void pass_on_signals(Postgres& connection, const std::function<void(QueueSignal)>& on_signal,
                     const std::stop_token& stop) {
  for (const auto& [payload, signal] : signal_payloads) {
    on_signal(signal);
  }
  while (const Result<std::vector<std::string>> heard = connection.notifications(stop)) {
    for (const auto& [payload, signal] : signal_payloads) {
      if (std::ranges::count(*heard, payload) > 0) {
        on_signal(signal);
      }
    }
  }
}

/// Uses up to six connections: two for procedures, two for reads, one for heartbeats and one to listen.
class PostgresDatabase final : public Database {
 public:
  explicit PostgresDatabase(const std::string& url)
      : url_(url), writers_(url, 2), readers_(url, 2), heartbeats_(url, 1) {}

  [[nodiscard]] bool is_shared() const override { return true; }

  Result<Rows> read(const std::string& sql, const SqlValues& values) override {
    return readers_.query(sql, values);
  }

  Result<Rows> scan(const std::string& sql, const SqlValues& values) override {
    const Postgres::Deadline deadline;
    // Each scan ends by its own deadline, so this wait is bounded too.
    const std::scoped_lock lock{scan_mutex_};
    if (Postgres::Clock::now() >= deadline.time) {
      return fail(errc::store_failed, "PostgreSQL: the server did not answer earlier calls in time");
    }
    return readers_.query(sql, values, deadline);
  }

  Result<RowPage> page(const jobs::JobQuery& query, std::int64_t before,
                       const std::string& columns) override {
    SqlValues values;
    const std::string sql = page_statement(query, before, columns, values);
    return scan(sql, values).map([](Rows rows) {
      std::string cursor = !rows.empty() && rows.back().back() == "t" ? rows.back().front() : "";
      return RowPage{std::move(rows), std::move(cursor)};
    });
  }

  Result<Rows> call(std::string_view procedure, const SqlArguments& arguments) override {
    SqlValues values;
    std::string list;
    for (const auto& [name, value] : arguments) {
      values.push_back(value);
      list += fmt::format("{}_{} => ${}", list.empty() ? "" : ", ", name, values.size());
    }
    PostgresPool& pool = procedure == "heartbeat" ? heartbeats_ : writers_;
    return pool.query(fmt::format("SELECT * FROM tidepool_{}({})", procedure, list), values);
  }

  void listen(const std::function<void(QueueSignal)>& on_signal, const std::stop_token& stop) override {
    for (; !stop.stop_requested(); sleep_unless_stopped(reconnect_interval, stop)) {
      const Postgres::Deadline deadline{.stop = stop};
      Result<Postgres> connection = Postgres::open(url_, deadline);
      if (connection && connection->script("LISTEN tidepool", deadline)) {
        pass_on_signals(*connection, on_signal, stop);
      }
    }
  }

 private:
  const std::string url_;
  PostgresPool writers_;
  PostgresPool readers_;
  PostgresPool heartbeats_;
  /// Limits scans to one of the two readers.
  std::mutex scan_mutex_;
};

}  // namespace

Result<std::unique_ptr<jobs::JobQueue>> open_postgres_store(const std::string& url) {
  const Result<std::string> printable = printable_url(url);
  if (!printable) {
    return fail(printable.error());
  }
  Result<Postgres> database = Postgres::open(url, {});
  if (const Result<> ready = database.and_then(migrate); !ready) {
    return fail(errc::store_failed, fmt::format("cannot open '{}': {}", *printable, ready.error().message));
  }
  return std::make_unique<jobs::JobQueue>(std::make_unique<PostgresDatabase>(url));
}

std::string without_secrets(std::string_view url) { return printable_url(url).value_or("postgresql://..."); }

}  // namespace tidepool::store
