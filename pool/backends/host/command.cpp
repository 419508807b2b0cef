#include "pool/backends/host/command.h"

#include <array>
#include <cerrno>
#include <csignal>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include "pool/unique_fd.h"

namespace tidepool::host {
namespace {

using Clock = std::chrono::steady_clock;

std::optional<pid_t> start(std::vector<std::string>& command, int output) {
  struct SpawnActions {
    posix_spawn_file_actions_t list{};
    SpawnActions() { ::posix_spawn_file_actions_init(&list); }
    ~SpawnActions() { ::posix_spawn_file_actions_destroy(&list); }
  } actions;
  ::posix_spawn_file_actions_adddup2(&actions.list, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_addopen(&actions.list, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&actions.list, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  pid_t child = 0;
  return ::posix_spawnp(&child, arguments[0], &actions.list, nullptr, arguments.data(), environ) == 0
             ? std::optional{child}
             : std::nullopt;
}

std::optional<std::string> read_to_end(int input, Clock::time_point deadline) {
  std::string text;
  std::array<char, 4096> buffer{};
  for (auto now = Clock::now(); now < deadline; now = Clock::now()) {
    pollfd readable{input, POLLIN};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now);
    if (::poll(&readable, 1, static_cast<int>(left.count())) <= 0) {
      continue;
    }
    const ssize_t count = ::read(input, buffer.data(), buffer.size());
    if (count == 0) {
      return text;
    }
    if (count > 0) {
      text.append(buffer.data(), count);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> output_of(std::vector<std::string> command, std::chrono::milliseconds timeout) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return std::nullopt;
  }
  const UniqueFd reading{ends[0]};
  const auto child = start(command, UniqueFd{ends[1]}.get());
  if (!child) {
    return std::nullopt;
  }
  auto text = read_to_end(reading.get(), Clock::now() + timeout);
  if (!text) {
    ::kill(*child, SIGKILL);
  }
  while (::waitpid(*child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return text;
}

}  // namespace tidepool::host
