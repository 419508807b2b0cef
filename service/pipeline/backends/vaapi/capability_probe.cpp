#include "service/pipeline/backends/vaapi/capability_probe.h"

#include <array>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <map>
#include <mutex>
#include <sstream>

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>

#include "pool/unique_fd.h"
#include "service/pipeline/backends/vaapi/gpu_finding.h"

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

gst::Owned<GstStructure> structure_in(const std::string& text) {
  return gst::adopt(text.empty() ? nullptr : gst_structure_from_string(text.c_str(), nullptr));
}

std::string text_in(const GstStructure& result, const char* name) {
  return gst::take_string(g_strdup(gst_structure_get_string(&result, name)));
}

Result<ProbedEncoder> parse_result(const std::string& text, int status) {
  const auto result = structure_in(text);
  if (!result) {
    const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (signal == SIGINT || signal == SIGTERM || signal == SIGKILL) {
      return fail(errc::internal, "a trial of the GPU was interrupted");
    }
    return fail(errc::unsupported_setting,
                fmt::format("its driver {} in a trial", signal == SIGALRM ? "hung" : "crashed"));
  }
  const auto text_of = [&](const char* name) { return text_in(*result, name); };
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

/// What a probe's process wrote, and how it ended.
struct ProbeReply {
  std::string result;
  std::vector<std::string> files;
  int status = 0;
};

Result<ProbeReply> run_process(const ProbeCommand& command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail(errc::internal,
                fmt::format("cannot make a pipe: {}", std::generic_category().message(errno)));
  }
  const UniqueFd result{ends[0]};
  const Result<pid_t> child = spawn(command, UniqueFd{ends[1]});
  return child.map([&](pid_t pid) {
    ProbeReply reply{.files = {command.front()}};
    std::istringstream lines{read_all(result)};
    std::getline(lines, reply.result);
    for (std::string file; std::getline(lines, file);) {
      reply.files.push_back(file);
    }
    while (::waitpid(pid, &reply.status, 0) < 0 && errno == EINTR) {
    }
    return reply;
  });
}

/// Whether the same probe would always end the same way. A crash, a hang or an unexplained failure may be due
/// to a full or busy GPU. Runtimes also report a lack of memory as a refusal, so a refusal counts only if it
/// is repeated while the GPU has room.
bool is_lasting(const ProbeReply& reply, ProbeCommand command) {
  const auto result = structure_in(reply.result);
  if (!result || reply.status != 0) {
    return false;
  }
  if (gst_structure_has_name(result.get(), "failed") == FALSE) {
    return true;
  }
  const Error error{text_in(*result, "code")};
  // A missing element is the fault of GStreamer's registry, which can change without any library changing.
  const bool lacks_runtime = error.is(errc::engine_unavailable) && text_in(*result, "field").empty();
  if (!error.is(errc::unsupported_setting) && !lacks_runtime) {
    return false;
  }
  command.emplace(command.begin() + 1, probe_room_option);
  const Result<ProbeReply> again = run_process(command);
  return again && again->result == reply.result;
}

Result<ProbedEncoder> recall_or_probe(const VaGpu& gpu, const ProbeCommand& command) {
  const GpuFinding finding{gpu, fmt::format("{}", fmt::join(command, " "))};
  if (const std::optional<std::string> known = finding.recall()) {
    return parse_result(*known, 0);
  }
  return run_process(command).and_then([&](const ProbeReply& reply) {
    if (finding.can_remember() && is_lasting(reply, command)) {
      finding.remember(reply.result, reply.files);
    }
    return parse_result(reply.result, reply.status);
  });
}

}  // namespace

Result<ProbedEncoder> run_probe(const VaGpu& gpu, const CapabilityProbe& probe) {
  using Clock = std::chrono::steady_clock;
  // Fitting a job plans it many times, and must not wait each time for a driver that hangs.
  constexpr std::chrono::minutes failure_lifetime{1};
  static std::mutex mutex;
  static std::map<ProbeCommand, std::pair<Result<ProbedEncoder>, Clock::time_point>> known;
  const ProbeCommand command = command_for(gpu, probe);
  const std::scoped_lock lock{mutex};
  if (const auto found = known.find(command); found != known.end()) {
    if (const auto& [outcome, time] = found->second; outcome || Clock::now() < time + failure_lifetime) {
      return outcome;
    }
  }
  Result<ProbedEncoder> outcome = recall_or_probe(gpu, command);
  if (outcome || !outcome.error().retryable) {
    known.insert_or_assign(command, std::pair{outcome, Clock::now()});
  }
  return outcome;
}

std::uint32_t probe_keyframe_interval(std::uint32_t interval, std::uint32_t b_frames,
                                      std::uint32_t ref_frames) {
  // This has room for the most B-frames that any runtime chooses by itself, which is 15.
  constexpr std::uint64_t long_gop = 32;
  return static_cast<std::uint32_t>(
      std::min<std::uint64_t>(interval, std::max(long_gop, 2 * (b_frames + 1UL) * (ref_frames + 1UL))));
}

std::uint32_t probe_quantiser(std::uint32_t quantiser, std::uint32_t highest) {
  const bool is_ordinary = quantiser >= highest / 5 && quantiser <= highest - highest / 10;
  return is_ordinary ? highest / 2 : quantiser;
}

}  // namespace tidepool::pipeline::vaapi
