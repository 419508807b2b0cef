#include "tests/support/service/postgres_server.h"

#include <csignal>
#include <memory>
#include <random>

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <libpq-fe.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;

constexpr uid_t nobody = 65534;

/// Debian keeps the server's programs off the PATH.
std::string program(const std::string& name) {
  std::error_code ignored;
  for (const fs::directory_entry& version : fs::directory_iterator{"/usr/lib/postgresql", ignored}) {
    if (fs::exists(version.path() / "bin/postgres")) {
      return version.path() / "bin" / name;
    }
  }
  throw std::runtime_error{"PostgreSQL's server is not installed; ./dev test installs it"};
}

int wait_for(pid_t pid) {
  int status = 0;
  while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

pid_t parent_of(const fs::path& process) {
  const std::string stat = contents_of(process / "stat");
  std::istringstream fields{stat.substr(stat.rfind(')') + 1)};
  char state = 0;
  pid_t parent = 0;
  fields >> state >> parent;
  return parent;
}

}  // namespace

PostgresServer::PostgresServer(std::vector<std::string> settings)
    : settings_(std::move(settings)), password_(fmt::format("secret{:08x}", std::random_device{}())) {
  const fs::path password_file = folder_.write("password", password_);
  for (const fs::path& path : {folder_.path(), password_file}) {
    if (::geteuid() == 0 && ::chown(path.c_str(), nobody, nobody) != 0) {
      throw std::runtime_error{"cannot give away " + path.native()};
    }
  }
  if (wait_for(spawn({program("initdb"), "--pgdata=data", "--username=tidepool", "--pwfile=password",
                      "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"})) != 0) {
    throw std::runtime_error{"initdb failed: " + contents_of(folder_ / "log")};
  }
  start();
}

PostgresServer::~PostgresServer() { crash(); }

std::string PostgresServer::new_database() {
  const std::string name = fmt::format("test{}", ++databases_);
  sql(url_of("postgres"), "CREATE DATABASE " + name);
  return url_of(name);
}

void PostgresServer::start() {
  if (pid_ != 0) {
    return;
  }
  std::vector<std::string> command{program("postgres"),
                                   "-D",
                                   "data",
                                   "--listen_addresses=127.0.0.1",
                                   "--port=" + port_.port(),
                                   "--unix_socket_directories=",
                                   "--fsync=off"};
  for (const std::string& setting : settings_) {
    command.push_back("--" + setting);
  }
  pid_ = spawn(std::move(command));
  const bool settled = eventually([&] {
    if (::waitpid(pid_, nullptr, WNOHANG) != 0) {
      pid_ = 0;
    }
    return pid_ == 0 || PQping(url_of("postgres").c_str()) == PQPING_OK;
  });
  if (!settled || pid_ == 0) {
    crash();
    throw std::runtime_error{"PostgreSQL did not start: " + contents_of(folder_ / "log")};
  }
}

void PostgresServer::stop() { end(SIGINT); }
void PostgresServer::crash() { end(SIGQUIT); }
void PostgresServer::freeze() { signal_all(SIGSTOP); }
void PostgresServer::thaw() { signal_all(SIGCONT); }

void PostgresServer::restart(const std::vector<std::string>& more) {
  stop();
  settings_.insert(settings_.end(), more.begin(), more.end());
  start();
}

std::string PostgresServer::sql(const std::string& url, const std::string& statements) {
  const std::unique_ptr<PGconn, decltype(&PQfinish)> connection{PQconnectdb(url.c_str()), PQfinish};
  const std::unique_ptr<PGresult, decltype(&PQclear)> result{PQexec(connection.get(), statements.c_str()),
                                                             PQclear};
  const ExecStatusType status = PQresultStatus(result.get());
  if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
    throw std::runtime_error{PQerrorMessage(connection.get())};
  }
  return PQntuples(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0) : "";
}

std::string PostgresServer::url_of(const std::string& database) const {
  return fmt::format("postgresql://tidepool:{}@{}/{}", password_, port_.address(), database);
}

pid_t PostgresServer::spawn(std::vector<std::string> command) const {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  const UniqueFd log{::open((folder_ / "log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
  const pid_t parent = ::getpid();
  const pid_t pid = ::fork();
  if (pid < 0) {
    throw std::runtime_error{"cannot start " + command.front()};
  }
  if (pid == 0) {
    const bool unprivileged =
        ::geteuid() != 0 || (::setgroups(0, nullptr) == 0 && ::setgid(nobody) == 0 && ::setuid(nobody) == 0);
    // A change of user clears the death signal, so that comes second.
    if (unprivileged && ::prctl(PR_SET_PDEATHSIG, SIGQUIT) == 0 && ::getppid() == parent &&
        ::chdir(folder_.path().c_str()) == 0 && ::dup2(log.get(), STDOUT_FILENO) >= 0 &&
        ::dup2(log.get(), STDERR_FILENO) >= 0) {
      ::closefrom(STDERR_FILENO + 1);
      ::execv(arguments.front(), arguments.data());
    }
    ::_exit(127);
  }
  return pid;
}

void PostgresServer::signal_all(int signal) const {
  if (pid_ == 0) {
    return;
  }
  ::kill(pid_, signal);
  // Each child is in a session of its own, so there is no group to signal.
  for (const fs::directory_entry& process : fs::directory_iterator{"/proc"}) {
    const std::string name = process.path().filename();
    if (name.find_first_not_of("0123456789") == std::string::npos && parent_of(process) == pid_) {
      ::kill(std::stoi(name), signal);
    }
  }
}

void PostgresServer::end(int signal) {
  if (pid_ != 0) {
    thaw();
    ::kill(pid_, signal);
    wait_for(std::exchange(pid_, 0));
  }
}

}  // namespace tidepool::test
