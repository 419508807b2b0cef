#include "service/pipeline/backends/vaapi/capability_probe.h"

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

namespace tidepool::pipeline::vaapi {
namespace {

using ProbeCommand = std::vector<std::string>;

/// The program is in the folder `tidepool` beside this library once installed, and directly beside it in a
/// build tree.
const std::filesystem::path& probe_program() {
  static const std::filesystem::path path = [] {
    Dl_info library{};
    ::dladdr(reinterpret_cast<void*>(&run_probe), &library);
    std::error_code ignored;
    const auto folder = std::filesystem::weakly_canonical(library.dli_fname, ignored).parent_path();
    const auto installed = folder / "tidepool" / "tidepool-gpu-trial";
    return std::filesystem::exists(installed, ignored) ? installed : folder / installed.filename();
  }();
  return path;
}

ProbeCommand command_for(const VaGpu& gpu, const CapabilityProbe& probe) {
  ProbeCommand words{probe_program(), gpu.node.path, std::to_string(probe.bit_depth),
                     probe.input == FrameMemory::host ? "system" : "surfaces"};
  for (const ElementSpec& element : probe.chain) {
    words.push_back(element.factory);
    for (const auto& property : element.properties) {
      words.push_back(property.name + "=" + property.value);
    }
  }
  return words;
}

Result<pid_t> spawn(ProbeCommand command, const UniqueFd& result) {
  std::vector<char*> arguments;
  for (std::string& word : command) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> destroyed{
      &actions, ::posix_spawn_file_actions_destroy};
  ::posix_spawn_file_actions_adddup2(&actions, result.get(), probe_result_fd);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    ::posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
  }
  pid_t child = 0;
  if (const int cause =
          ::posix_spawn(&child, arguments.front(), &actions, nullptr, arguments.data(), environ);
      cause != 0) {
    return fail(errc::internal, fmt::format("cannot start {}: {}", probe_program().filename().string(),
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

Result<ProbedEncoder> parse_result(const std::string& text, int status) {
  const auto result = gst::adopt(text.empty() ? nullptr : gst_structure_from_string(text.c_str(), nullptr));
  if (!result) {
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (signal == SIGINT || signal == SIGTERM || signal == SIGKILL) {
      return fail(errc::internal, "a trial of the GPU was interrupted");
    }
    return fail(errc::unsupported_setting,
                fmt::format("its driver {} in a trial", signal == SIGALRM ? "hung" : "crashed"));
  }
  const auto text_of = [&](const char* name) {
    return gst::take_string(g_strdup(gst_structure_get_string(result.get(), name)));
  };
  if (gst_structure_has_name(result.get(), "failed") != FALSE) {
    const Error error{text_of("code")};
    const bool transient = error.is(errc::out_of_memory) || error.is(errc::gpu_busy);
    if (transient || error.is(errc::engine_unavailable)) {
      return fail(Error{error.code, text_of("message"), transient});
    }
    return fail(errc::unsupported_setting,
                (error.is(errc::unsupported_setting) ? "" : "it failed a trial: ") + text_of("message"),
                text_of("field"));
  }
  ProbedEncoder outcome;
  guint low_power = 0;
  gst_structure_get(result.get(), "b-frames", G_TYPE_UINT, &outcome.b_frames, "ref-frames", G_TYPE_UINT,
                    &outcome.ref_frames, "low-power", G_TYPE_UINT, &low_power, nullptr);
  outcome.low_power = low_power != 0;
  return outcome;
}

Result<ProbedEncoder> run_process(const ProbeCommand& command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail(errc::internal,
                fmt::format("cannot make a pipe: {}", std::generic_category().message(errno)));
  }
  const UniqueFd result{ends[0]};
  const Result<pid_t> child = spawn(command, UniqueFd{ends[1]});
  return child.and_then([&](pid_t pid) {
    const std::string text = read_all(result);
    int status = 0;
    while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    return parse_result(text, status);
  });
}

}  // namespace

Result<ProbedEncoder> run_probe(const VaGpu& gpu, const CapabilityProbe& probe) {
  static std::mutex mutex;
  static std::map<ProbeCommand, Result<ProbedEncoder>> known;
  const ProbeCommand command = command_for(gpu, probe);
  const std::scoped_lock lock{mutex};
  if (const auto found = known.find(command); found != known.end()) {
    return found->second;
  }
  Result<ProbedEncoder> outcome = run_process(command);
  if (outcome || !outcome.error().retryable) {
    known.emplace(command, outcome);
  }
  return outcome;
}

}  // namespace tidepool::pipeline::vaapi
