#include "service/jobs/worker/child.h"

#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tidepool::jobs {
namespace {

class SpawnSettings {
 public:
  SpawnSettings() {
    posix_spawn_file_actions_init(&files_);
    posix_spawnattr_init(&attributes_);
  }
  SpawnSettings(const SpawnSettings&) = delete;
  SpawnSettings& operator=(const SpawnSettings&) = delete;
  ~SpawnSettings() {
    posix_spawnattr_destroy(&attributes_);
    posix_spawn_file_actions_destroy(&files_);
  }

  /// Returns an error number, or 0.
  int spawn(pid_t& pid, const char* program, char* const* arguments, int input) {
    sigset_t none;
    sigemptyset(&none);
    // Asio opens its sockets without close-on-exec, and a worker that held one would keep it open.
    for (const int error :
         {posix_spawn_file_actions_adddup2(&files_, input, STDIN_FILENO),
          posix_spawn_file_actions_adddup2(&files_, STDERR_FILENO, STDOUT_FILENO),
          posix_spawn_file_actions_addclosefrom_np(&files_, STDERR_FILENO + 1),
          posix_spawnattr_setsigmask(&attributes_, &none),
          posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK)}) {
      if (error != 0) {
        return error;
      }
    }
    return posix_spawn(&pid, program, &files_, &attributes_, arguments, environ);
  }

 private:
  posix_spawn_file_actions_t files_{};
  posix_spawnattr_t attributes_{};
};

/// Leaves the process unreaped, so that its id still names its group and no other.
bool has_exited(pid_t pid) {
  siginfo_t info{};
  return ::waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

}  // namespace

Result<Child> Child::spawn(const Command& command, int input) {
  std::vector<std::string> words = command.arguments;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  pid_t pid = 0;
  if (const int error = SpawnSettings{}.spawn(pid, command.program.c_str(), arguments.data(), input)) {
    return fail(errc::internal, "cannot start a worker: " + std::generic_category().message(error));
  }
  return Child{pid};
}

Child::~Child() {
  if (pid_ != 0) {
    kill_and_reap();
  }
}

std::string Child::finish(std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!has_exited(pid_) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
  const int status = kill_and_reap();
  if (!WIFSIGNALED(status)) {
    return fmt::format("exited with status {}", WEXITSTATUS(status));
  }
  const char* name = ::sigabbrev_np(WTERMSIG(status));
  return name == nullptr ? fmt::format("was killed by signal {}", WTERMSIG(status))
                         : fmt::format("was killed by SIG{}", name);
}

int Child::kill_and_reap() noexcept {
  ::kill(-pid_, SIGKILL);
  int status = 0;
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  return status;
}

}  // namespace tidepool::jobs
