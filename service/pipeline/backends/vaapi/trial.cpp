#include "service/pipeline/backends/vaapi/trial.h"

#include <array>
#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>

#include "pool/unique_fd.h"

namespace tidepool::pipeline {
namespace {

using Words = std::vector<std::string>;

/// It is installed in a folder beside this library, and built right beside it.
const std::filesystem::path& program() {
  static const std::filesystem::path path = [] {
    Dl_info library{};
    ::dladdr(reinterpret_cast<void*>(&try_out), &library);
    std::error_code ignored;
    const auto folder = std::filesystem::weakly_canonical(library.dli_fname, ignored).parent_path();
    const auto installed = folder / "tidepool" / "tidepool-gpu-trial";
    return std::filesystem::exists(installed, ignored) ? installed : folder / installed.filename();
  }();
  return path;
}

Words command_for(const Gpu& gpu, const Trial& trial) {
  Words words{program(), gpu.node.path, std::to_string(trial.bit_depth),
              trial.source == Trial::Source::system ? "system" : "surfaces"};
  for (const ElementSpec& element : trial.chain) {
    words.push_back(element.factory);
    for (const auto& property : element.properties) {
      words.push_back(property.name + "=" + property.value);
    }
  }
  return words;
}

Result<pid_t> spawn(Words command, const UniqueFd& verdict) {
  std::vector<char*> arguments;
  for (std::string& word : command) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> destroyed{
      &actions, ::posix_spawn_file_actions_destroy};
  ::posix_spawn_file_actions_adddup2(&actions, verdict.get(), verdict_fd);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    ::posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
  }
  pid_t child = 0;
  if (const int cause =
          ::posix_spawn(&child, arguments.front(), &actions, nullptr, arguments.data(), environ);
      cause != 0) {
    return fail(errc::internal, fmt::format("cannot start {}: {}", program().filename().string(),
                                            std::generic_category().message(cause)));
  }
  return child;
}

std::string read_all(const UniqueFd& pipe) {
  std::string text;
  std::array<char, 1024> block{};
  for (ssize_t got = 0;
       (got = ::read(pipe.get(), block.data(), block.size())) > 0 || (got < 0 && errno == EINTR);) {
    text.append(block.data(), std::max<ssize_t>(got, 0));
  }
  return text;
}

Result<Trial::Outcome> interpret(const std::string& text, int status) {
  const auto verdict = gst::adopt(text.empty() ? nullptr : gst_structure_from_string(text.c_str(), nullptr));
  if (!verdict) {
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (signal == SIGINT || signal == SIGTERM || signal == SIGKILL) {
      return fail(errc::internal, "a trial of the GPU was interrupted");
    }
    return fail(errc::unsupported_setting,
                fmt::format("its driver {} in a trial", signal == SIGALRM ? "hung" : "crashed"));
  }
  const auto text_of = [&](const char* name) {
    return gst::take_string(g_strdup(gst_structure_get_string(verdict.get(), name)));
  };
  if (gst_structure_has_name(verdict.get(), "failed") != FALSE) {
    const Error error{text_of("code")};
    const bool passing = error.is(errc::out_of_memory) || error.is(errc::gpu_busy);
    if (passing || error.is(errc::engine_unavailable)) {
      return fail(Error{error.code, text_of("message"), passing});
    }
    return fail(errc::unsupported_setting,
                (error.is(errc::unsupported_setting) ? "" : "it failed a trial: ") + text_of("message"),
                text_of("field"));
  }
  Trial::Outcome outcome;
  guint low_power = 0;
  gst_structure_get(verdict.get(), "b-frames", G_TYPE_UINT, &outcome.b_frames, "ref-frames", G_TYPE_UINT,
                    &outcome.ref_frames, "low-power", G_TYPE_UINT, &low_power, nullptr);
  outcome.low_power = low_power != 0;
  return outcome;
}

Result<Trial::Outcome> run(const Words& command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail(errc::internal,
                fmt::format("cannot make a pipe: {}", std::generic_category().message(errno)));
  }
  const UniqueFd verdict{ends[0]};
  const Result<pid_t> child = spawn(command, UniqueFd{ends[1]});
  return child.and_then([&](pid_t pid) {
    const std::string text = read_all(verdict);
    int status = 0;
    while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    return interpret(text, status);
  });
}

}  // namespace

Result<Trial::Outcome> try_out(const Gpu& gpu, const Trial& trial) {
  static std::mutex mutex;
  static std::map<Words, Result<Trial::Outcome>> known;
  const Words command = command_for(gpu, trial);
  const std::scoped_lock lock{mutex};
  if (const auto found = known.find(command); found != known.end()) {
    return found->second;
  }
  Result<Trial::Outcome> outcome = run(command);
  if (outcome || !outcome.error().retryable) {
    known.emplace(command, outcome);
  }
  return outcome;
}

}  // namespace tidepool::pipeline
