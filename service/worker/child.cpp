#include "service/worker/child.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>

namespace tidepool::jobs {
namespace {

using namespace std::chrono_literals;

/// Together with the grace period of a cancel, this stays under two seconds.
constexpr auto reap_timeout = 700ms;
constexpr int exec_error_fd = 3;

bool is_secret(std::string_view variable) {
  constexpr std::array prefixes{"TIDEPOOL_TOKEN", "TIDEPOOL_WEBHOOK", "TIDEPOOL_STORE", "TIDEPOOL_S3",
                                "PGPASS"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return variable.starts_with(prefix); });
}

std::vector<char*> environment_without_secrets() {
  std::vector<char*> kept;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (!is_secret(*variable)) {
      kept.push_back(*variable);
    }
  }
  kept.push_back(nullptr);
  return kept;
}

struct ExecArguments {
  const char* program;
  char* const* arguments;
  char* const* environment;
  /// The descriptors that the child gets, from 0 to `exec_error_fd`.
  std::array<int, exec_error_fd + 1> files;
  pid_t parent;
};

/// Gives the descriptors their final numbers. `files` has the current number of each, even after a failure.
bool arrange_descriptors(std::array<int, exec_error_fd + 1>& files) {
  // Move them out of the way first, because one may have the number that another is to get.
  for (int& file : files) {
    const int moved = file > exec_error_fd ? file : ::fcntl(file, F_DUPFD_CLOEXEC, exec_error_fd + 1);
    if (moved < 0) {
      return false;
    }
    file = moved;
  }
  for (int number = 0; int& file : files) {
    if (::dup3(file, number, number == exec_error_fd ? O_CLOEXEC : 0) < 0) {
      return false;
    }
    file = number++;
  }
  // Asio opens its sockets without close-on-exec, and a worker that held one would keep it open.
  ::closefrom(exec_error_fd + 1);
  return true;
}

/// This runs between `fork` and `exec`, so it may make only system calls. `posix_spawn` cannot set a
/// parent-death signal, and a program that set its own would have none while it is being loaded.
[[noreturn]] void exec_child(ExecArguments launch) {
  sigset_t none;
  sigemptyset(&none);
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == launch.parent && ::setpgid(0, 0) == 0 &&
      arrange_descriptors(launch.files) && ::sigprocmask(SIG_SETMASK, &none, nullptr) == 0) {
    ::execve(launch.program, launch.arguments, launch.environment);
  }
  const int cause = errno;
  ::_exit(::write(launch.files.back(), &cause, sizeof cause) < 0 ? 126 : 127);
}

}  // namespace

Error spawn_error(int cause) {
  const char* hint = cause == EAGAIN                      ? "; the limit on processes has been reached"
                     : cause == ENOENT || cause == EACCES ? "; its program is missing, or may not be run"
                                                          : "";
  return fail(errc::internal,
              fmt::format("cannot start a worker: {}{}", std::generic_category().message(cause), hint))
      .value();
}

Result<ChildProcess> ChildProcess::spawn(const ChildCommand& command, int input, int output) {
  std::vector<std::string> words = command.arguments;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  const std::vector<char*> environment = environment_without_secrets();

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    return fail(spawn_error(errno));
  }
  UniqueFd exec_error{ends[0]};
  const UniqueFd childs_end{ends[1]};
  const ExecArguments launch{command.program.c_str(),
                             arguments.data(),
                             environment.data(),
                             {input, output, output, childs_end.get()},
                             ::getpid()};
  const pid_t pid = ::fork();
  if (pid < 0) {
    return fail(spawn_error(errno));
  }
  if (pid == 0) {
    exec_child(launch);
  }
  // Both processes set the group, so that it exists before it is killed, whichever of them runs first.
  ::setpgid(pid, pid);
  return ChildProcess{pid, std::move(exec_error)};
}

ChildProcess::~ChildProcess() {
  if (pid_ != 0) {
    kill_and_reap();
  }
}

/// This leaves the process unreaped, so that its id cannot be reused for another process group.
bool ChildProcess::has_exited() const {
  siginfo_t info{};
  return ::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

Result<std::string> ChildProcess::finish() {
  const std::optional<int> status = kill_and_reap();
  if (int cause = 0; ::read(exec_error_.get(), &cause, sizeof cause) > 0) {
    return fail(spawn_error(cause));
  }
  if (!status) {
    return "was killed, and is stuck in the kernel";
  }
  if (!WIFSIGNALED(*status)) {
    return fmt::format("exited with status {}", WEXITSTATUS(*status));
  }
  const char* name = ::sigabbrev_np(WTERMSIG(*status));
  return name == nullptr ? fmt::format("was killed by signal {}", WTERMSIG(*status))
                         : fmt::format("was killed by SIG{}", name);
}

std::optional<int> ChildProcess::kill_and_reap() {
  // These are the processes that were killed, and had not ended when their `ChildProcess` did.
  static std::mutex mutex;
  static std::vector<pid_t> unreaped;
  std::unique_lock lock{mutex};
  std::erase_if(unreaped, [](pid_t earlier) { return ::waitpid(earlier, nullptr, WNOHANG) != 0; });
  lock.unlock();

  const pid_t pid = std::exchange(pid_, 0);
  ::kill(-pid, SIGKILL);
  const auto deadline = std::chrono::steady_clock::now() + reap_timeout;
  int status = 0;
  while (::waitpid(pid, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() >= deadline) {
      lock.lock();
      unreaped.push_back(pid);
      return std::nullopt;
    }
    std::this_thread::sleep_for(2ms);
  }
  return status;
}

}  // namespace tidepool::jobs
