#include "tests/e2e/process.h"

#include <algorithm>
#include <csignal>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries_of(pid_t pid, const char* folder) {
  std::vector<fs::path> entries;
  std::error_code gone;
  for (fs::directory_iterator entry{fs::path{"/proc"} / std::to_string(pid) / folder, gone};
       !gone && entry != fs::directory_iterator{}; entry.increment(gone)) {
    entries.push_back(entry->path());
  }
  return entries;
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Process::Process(Words command, const fs::path& working_folder) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, (output_ / "out").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, (output_ / "err").c_str(), O_WRONLY | O_CREAT,
                                   0600);
  posix_spawn_file_actions_addchdir_np(&files, working_folder.c_str());
  const int error = posix_spawnp(&pid_, arguments[0], &files, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    throw std::system_error{error, std::generic_category(), command[0]};
  }
}

Process::~Process() {
  if (running()) {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
}

bool Process::running() {
  if (int status = 0; status_ < 0 && ::waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_ < 0;
}

std::vector<pid_t> Process::children() const {
  std::vector<pid_t> found;
  for (const fs::directory_entry& entry : fs::directory_iterator{"/proc"}) {
    // "pid (name) state parent ...", where the name may hold anything.
    const std::string stat = contents_of(entry.path() / "stat");
    std::istringstream fields{stat.substr(stat.rfind(')') + 1)};
    char state = 0;
    if (pid_t parent = 0; fields >> state >> parent && parent == pid_) {
      found.push_back(std::stoi(stat));
    }
  }
  return found;
}

bool Process::writes_in(const fs::path& folder) const {
  return std::ranges::any_of(entries_of(pid_, "fd"), [&](const fs::path& fd) {
    std::error_code closed;
    return fs::read_symlink(fd, closed).parent_path() == folder;
  });
}

bool Process::prints(const std::string& text) {
  const auto printed = [&] { return (out() + err()).find(text) != std::string::npos; };
  return eventually([&] { return printed() || !running(); }) && printed();
}

void Process::signal(int number) {
  if (running()) {
    ::kill(pid_, number);
  }
}

Exit Process::wait() {
  if (!eventually([&] { return !running(); })) {
    throw std::runtime_error{"a process does not end: " + err()};
  }
  return {status_, out(), err()};
}

}  // namespace tidepool::test
