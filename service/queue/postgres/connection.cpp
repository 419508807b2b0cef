#include "service/queue/postgres/connection.h"

#include <algorithm>
#include <array>
#include <sstream>
#include <system_error>

#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "pool/unique_fd.h"
#include "service/queue/errors.h"

namespace tidepool::store {
namespace {

constexpr Oid bytea_type = 17;

/// The server times a statement out before its caller does, and drops a client that is cut off or does not
/// read. Every query has an index, and the planner is forced to use it, because a function keeps the plan
/// that was made while the tables were empty.
constexpr const char* session_settings = R"(
  SET statement_timeout = '4s';
  SET tcp_user_timeout = '5s';
  SET tcp_keepalives_idle = 10;
  SET tcp_keepalives_interval = 1;
  SET default_transaction_isolation = 'read committed';
  SET enable_seqscan = off;
  SET enable_bitmapscan = off;
  SET jit = off;
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off')";

tl::unexpected<Error> failure(const char* message) {
  std::istringstream words{message};
  std::string line = "PostgreSQL:";
  for (std::string word; words >> word;) {
    line.append(" ").append(word);
  }
  return fail(errc::store_failed, std::move(line));
}

Result<Rows> rows_of(const PGresult* result) {
  const ExecStatusType status = PQresultStatus(result);
  if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
    // The details would quote the row, which may hold a webhook's secret.
    const char* const primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    return failure(primary != nullptr ? primary : PQresultErrorMessage(result));
  }
  Rows rows(PQntuples(result));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int column = 0; column < PQnfields(result); ++column) {
      const char* const value = PQgetvalue(result, row, column);
      if (PQftype(result, column) != bytea_type) {
        rows[row].emplace_back(value, PQgetlength(result, row, column));
        continue;
      }
      std::size_t size = 0;
      const std::unique_ptr<unsigned char, decltype(&PQfreemem)> bytes{
          PQunescapeBytea(reinterpret_cast<const unsigned char*>(value), &size), PQfreemem};
      if (!bytes) {
        return failure("no memory for a reply");
      }
      rows[row].emplace_back(reinterpret_cast<const char*>(bytes.get()), size);
    }
  }
  return rows;
}

}  // namespace

void Postgres::Finish::operator()(pg_conn* connection) const { PQfinish(connection); }

Result<Postgres> Postgres::open(const std::string& url, const Deadline& deadline) {
  // The URL overrides the options before it. Giving up on a silent host after 3 s leaves time to try the
  // URL's next host. A standby is skipped too, since a node could store nothing there.
  constexpr std::array<const char*, 8> names{
      "fallback_application_name", "tcp_user_timeout", "keepalives_idle", "keepalives_interval",
      "target_session_attrs",      "dbname",           "client_encoding", nullptr};
  const std::array<const char*, 8> values{"tidepool",   "3000",      "10",   "1",
                                          "read-write", url.c_str(), "UTF8", nullptr};
  Postgres database;
  database.connection_.reset(PQconnectStartParams(names.data(), values.data(), 1));
  PGconn* const connection = database.connection_.get();
  if (PQstatus(connection) == CONNECTION_BAD) {
    return database.last_error();
  }
  PQsetNoticeProcessor(connection, [](void* /*unused*/, const char* /*notice*/) {}, nullptr);
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK; step = PQconnectPoll(connection)) {
    if (step == PGRES_POLLING_FAILED) {
      return database.last_error();
    }
    if (const Result<> ready = database.wait(step == PGRES_POLLING_READING ? POLLIN : POLLOUT, deadline);
        !ready) {
      return fail(ready.error());
    }
  }
  if (PQsetnonblocking(connection, 1) != 0) {
    return database.last_error();
  }
  const std::string settings =
      fmt::format("SET tidepool.schema_version = {};{}", schema_version, session_settings);
  return database.script(settings, deadline).map([&](const Rows& /*rows*/) { return std::move(database); });
}

Result<Rows> Postgres::script(const std::string& sql, const Deadline& deadline) {
  return PQsendQuery(connection_.get(), sql.c_str()) == 0 ? last_error() : reply(deadline);
}

Result<Rows> Postgres::query(const std::string& sql, const SqlValues& parameters, const Deadline& deadline,
                             bool prepare) {
  const std::size_t count = parameters.size();
  std::vector<std::string> numbers(count);
  std::vector<const char*> values(count);
  std::vector<int> lengths(count);
  std::vector<int> binary(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (const auto* const number = std::get_if<std::int64_t>(&parameters[i])) {
      numbers[i] = std::to_string(*number);
      values[i] = numbers[i].c_str();
    } else if (const auto* const bytes = std::get_if<std::string>(&parameters[i])) {
      values[i] = bytes->data();
      lengths[i] = static_cast<int>(bytes->size());
      binary[i] = 1;
    }
  }
  if (!prepare) {
    const int sent = PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(count), nullptr,
                                       values.data(), lengths.data(), binary.data(), 0);
    return sent == 0 ? last_error() : reply(deadline);
  }
  return prepared(sql, deadline).and_then([&](const std::string& name) {
    const int sent = PQsendQueryPrepared(connection_.get(), name.c_str(), static_cast<int>(count),
                                         values.data(), lengths.data(), binary.data(), 0);
    return sent == 0 ? last_error() : reply(deadline);
  });
}

Result<std::string> Postgres::prepared(const std::string& sql, const Deadline& deadline) {
  const auto [entry, is_new] = prepared_.try_emplace(sql, fmt::format("statement_{}", prepared_.size()));
  const std::string& name = entry->second;
  if (!is_new) {
    return name;
  }
  if (PQsendPrepare(connection_.get(), name.c_str(), sql.c_str(), 0, nullptr) == 0) {
    return last_error();
  }
  return reply(deadline).map([&](const Rows& /*none*/) { return name; });
}

Result<std::vector<std::string>> Postgres::notifications(const std::stop_token& stop) {
  std::vector<std::string> payloads;
  while (true) {
    while (const std::unique_ptr<PGnotify, decltype(&PQfreemem)> notification{PQnotifies(connection_.get()),
                                                                              PQfreemem}) {
      payloads.emplace_back(notification->extra);
    }
    if (!payloads.empty()) {
      return payloads;
    }
    if (const Result<> read = exchange({Clock::time_point::max(), stop}); !read) {
      return fail(read.error());
    }
  }
}

bool Postgres::is_broken() const { return PQstatus(connection_.get()) == CONNECTION_BAD; }

Result<> Postgres::wait(short events, const Deadline& deadline) const {
  const UniqueFd stopped{deadline.stop.stop_possible() ? ::eventfd(0, EFD_CLOEXEC) : -1};
  const std::stop_callback on_stop{deadline.stop, [&] { ::eventfd_write(stopped.get(), 1); }};
  std::array<pollfd, 2> watched{{{PQsocket(connection_.get()), events}, {stopped.get(), POLLIN}}};
  while (!deadline.stop.stop_requested()) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline.time - Clock::now());
    // Poll once more after the deadline, in case it was this process that was paused.
    const int ready = ::poll(watched.data(), watched.size(),
                             static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 5000)));
    if (ready > 0 && watched[0].revents != 0) {
      return {};
    }
    if (ready < 0 && errno != EINTR) {
      return failure(std::generic_category().message(errno).c_str());
    }
    if (left.count() <= 0) {
      break;
    }
  }
  return failure("the server did not answer in time");
}

/// Sends what can be sent, and waits until there is more to send or to read.
Result<> Postgres::exchange(const Deadline& deadline) {
  const int unsent = PQflush(connection_.get());
  if (unsent < 0 || is_broken()) {
    return last_error();
  }
  return wait(unsent == 0 ? POLLIN : POLLIN | POLLOUT, deadline).and_then([&] {
    return PQconsumeInput(connection_.get()) == 0 ? last_error() : Result<>{};
  });
}

Result<Rows> Postgres::reply(const Deadline& deadline) {
  Result<Rows> rows;
  while (true) {
    while (PQisBusy(connection_.get()) != 0) {
      if (const Result<> read = exchange(deadline); !read) {
        return rows ? fail(read.error()) : rows;
      }
    }
    const std::unique_ptr<PGresult, decltype(&PQclear)> result{PQgetResult(connection_.get()), PQclear};
    if (!result) {
      return rows;
    }
    // The commit comes after the rows, and may yet fail.
    if (rows) {
      rows = rows_of(result.get());
    }
  }
}

tl::unexpected<Error> Postgres::last_error() const { return failure(PQerrorMessage(connection_.get())); }

Result<Rows> PostgresPool::query(const std::string& sql, const SqlValues& parameters,
                                 const Postgres::Deadline& deadline, bool prepare) {
  std::unique_lock lock{mutex_};
  if (!freed_.wait_until(lock, deadline.time, [&] { return free_ > 0; })) {
    return fail(errc::store_failed, "PostgreSQL: the server did not answer earlier calls in time");
  }
  --free_;
  std::optional<Postgres> connection;
  if (!idle_.empty()) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();

  Result<Rows> rows = connection ? connection->query(sql, parameters, deadline, prepare) : Rows{};
  if (!connection || (!rows && connection->is_broken())) {
    rows = Postgres::open(url_, deadline).and_then([&](Postgres opened) {
      return connection.emplace(std::move(opened)).query(sql, parameters, deadline, prepare);
    });
  }
  // Any failure closes the connection, since a server that has become a standby refuses writes and stays
  // connected.
  if (!rows) {
    connection.reset();
  }

  lock.lock();
  ++free_;
  if (connection) {
    idle_.push_back(std::move(*connection));
  }
  freed_.notify_one();
  return rows;
}

}  // namespace tidepool::store
