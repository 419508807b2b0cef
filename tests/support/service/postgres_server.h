#pragma once

#include <string>
#include <vector>

#include <sys/types.h>

#include "tests/support/service/loopback_port.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {

/// A PostgreSQL server of the test's own, in a scratch folder and on a loopback port. Under root it runs as
/// `nobody`. It ends with the thread that started it, at the latest. Failures throw.
class PostgresServer {
 public:
  /// Returns once it takes connections. Each setting is `name=value`; `fsync` is off unless one turns it on.
  explicit PostgresServer(std::vector<std::string> settings = {});
  PostgresServer(const PostgresServer&) = delete;
  PostgresServer& operator=(const PostgresServer&) = delete;
  ~PostgresServer();

  /// The URL of an empty database, with `password` in it.
  [[nodiscard]] std::string new_database();
  [[nodiscard]] const std::string& password() const { return password_; }

  void start();
  void stop();
  /// Stops with no checkpoint, so that the next start recovers from the log.
  void crash();
  /// `more` are added to its settings.
  void restart(const std::vector<std::string>& more = {});
  /// SIGSTOP and SIGCONT, for all its processes.
  void freeze();
  void thaw();

  /// Runs statements, and returns the first value of the last one's result; empty if it has none.
  static std::string sql(const std::string& url, const std::string& statements);

 private:
  [[nodiscard]] std::string url_of(const std::string& database) const;
  [[nodiscard]] pid_t spawn(std::vector<std::string> command) const;
  void signal_all(int signal) const;
  void end(int signal);

  ScratchFolder folder_;
  LoopbackPort port_{LoopbackPort::refuses};
  std::vector<std::string> settings_;
  std::string password_;
  int databases_ = 0;
  /// Zero while it is stopped.
  pid_t pid_ = 0;
};

}  // namespace tidepool::test
