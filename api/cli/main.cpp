// The only file that includes CLI11, which is slow to compile.
#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/format.h>

#include "api/cli/commands.h"
#include "api/cli/config.h"
#include "api/cli/terminal.h"
#include "service/jobs/errors.h"
#include "service/jobs/worker/worker_main.h"

namespace tidepool::cli {
namespace {

enum ExitStatus { done = 0, failed = 1, bad_usage = 2, cannot_fit = 3 };

struct VideoFlag {
  const char* field;
  const char* value;
  const char* help;
};

constexpr std::array video_flags{
    VideoFlag{"codec", "NAME", "h264 (the default), hevc, av1 or vp9"},
    VideoFlag{"width", "N", "Of the picture; alone, it keeps the source's shape"},
    VideoFlag{"height", "N", "Of the picture; alone, it keeps the source's shape"},
    VideoFlag{"bit_depth", "N", "8 or 10"},
    VideoFlag{"quality", "N", "On the codec's CRF scale: lower is better"},
    VideoFlag{"bitrate_kbps", "N", "A target bitrate, instead of a quality"},
    VideoFlag{"rate_control", "NAME", "vbr keeps the bitrate on average, and cbr all the time"},
    VideoFlag{"max_bitrate_kbps", "N", "The ceiling of vbr"},
    VideoFlag{"speed", "NAME", "One of x264's presets, from ultrafast to placebo"},
    VideoFlag{"lookahead", "N", "Frames that the encoder looks ahead; 0 is off"},
    VideoFlag{"async_depth", "N", "Frames that a GPU works on at once"},
    VideoFlag{"b_frames", "N", "The most B-frames in a row"},
    VideoFlag{"ref_frames", "N", "Reference frames"},
    VideoFlag{"keyframe_interval", "N", "The most frames between keyframes"},
    VideoFlag{"threads", "N", "The encoder's threads"},
};

void add_text(CLI::App& command, const std::string& name, std::optional<std::string>& into, const char* value,
              const std::string& help) {
  command.add_option_function<std::string>(
             name, [&into](const std::string& text) { into = text; }, help)
      ->type_name(value);
}

void add_budget(CLI::App& command, BudgetOptions& options) {
  add_text(command, "--budget", options.host, "SIZE", "Host memory, such as 512MiB or 2G (default: auto)");
  add_text(command, "--device-budget", options.device, "SIZE", "Memory on each GPU (default: auto)");
  add_text(command, "--budget-name", options.name, "NAME",
           "Share the budget with your other processes that give this name");
}

CLI::App* add_job_command(CLI::App& app, const char* name, const char* help, JobOptions& options) {
  CLI::App& command = *app.add_subcommand(name, help);
  add_text(command, "IN", options.input, "FILE", "The file to read");
  add_text(command, "OUT", options.output, "FILE", "The file to write; its extension chooses the container");
  add_text(command, "--job", options.job_file, "FILE",
           "A whole job as JSON, instead of IN and OUT; - is stdin");
  add_text(command, "--engine", options.engine, "NAME", "auto (the default), software, va or vpl");
  add_text(command, "--device", options.device, "PATH", "The GPU to use, such as /dev/dri/renderD128");
  command.add_flag("--overwrite", options.overwrite, "Replace OUT if it exists");
  command.add_flag("--fit", options.fit, "Lower async depth, threads and lookahead until the job fits");
  add_budget(command, options.budget);
  command.add_flag("--json", options.json, "Print the result as JSON, alone, on standard output");
  for (const VideoFlag& flag : video_flags) {
    command
        .add_option_function<std::string>(
            flag_for(flag.field),
            [&options, &flag](const std::string& text) { options.video[flag.field] = text; }, flag.help)
        ->type_name(flag.value)
        ->group("Video");
  }
  command.add_flag("--low-power,!--no-low-power")
      ->description("Whether a GPU encodes with its fixed-function hardware alone")
      ->each([&options](const std::string& text) { options.video["low_power"] = text; })
      ->group("Video");
  command.footer(
      fmt::format("Example:\n  tidepool {} film.mkv film.mp4 --height 720 --lookahead 40 --budget 1G", name));
  return &command;
}

CLI::App* add_serve_command(CLI::App& app, ServeOptions& options, std::optional<std::string>& config) {
  CLI::App& command = *app.add_subcommand("serve", "Run jobs that arrive over HTTP");
  add_text(command, "--listen", options.listen, "HOST:PORT", "A loopback address (default: 127.0.0.1:8080)");
  add_text(command, "--media-root", options.media_root, "DIR", "The folder that jobs may read and write");
  add_text(command, "--state-dir", options.state_dir, "DIR", "Where jobs are kept; it is created");
  add_text(command, "--store", options.store, "URL",
           "sqlite:PATH (default: jobs.sqlite in the state folder)");
  command
      .add_option_function<std::size_t>(
          "--max-jobs", [&options](const std::size_t& count) { options.max_jobs = count; },
          "The most jobs at once (default: one for 4 processors, at least 2)")
      ->check(CLI::Range(std::size_t{1}, most_jobs).description(""))
      ->type_name("N");
  add_budget(command, options.budget);
  add_text(command, "--config", config, "FILE", "A TOML file with these settings; flags override it");
  command.footer("Example:\n  tidepool serve --media-root media --state-dir state --budget 4G");
  return &command;
}

ExitStatus report(const Error& error) {
  std::fflush(stdout);
  say(error_line(error));
  const auto is_it = [&](const ErrorKind& kind) { return error.is(kind); };
  constexpr std::array misfits{errc::budget_too_small, errc::budget_busy, errc::budget_deadlock,
                               errc::over_budget};
  if (std::ranges::any_of(misfits, is_it)) {
    return cannot_fit;
  }
  constexpr std::array usage_faults{errc::invalid_setting, errc::malformed_json, errc::unknown_field,
                                    errc::invalid_job, errc::unsupported_setting};
  return std::ranges::any_of(usage_faults, is_it) ? bad_usage : failed;
}

ExitStatus run(int argc, char** argv) {
  JobOptions job;
  bool devices_as_json = false;
  ServeOptions service;
  std::optional<std::string> config;
  std::optional<std::string> worker_root;

  CLI::App app{"Transcodes video inside a memory budget.", "tidepool"};
  app.set_version_flag("--version", "tidepool " TIDEPOOL_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 done, 1 the job failed, 2 bad usage, 3 the job cannot fit the budget.");
  CLI::App* transcode = add_job_command(app, "transcode", "Transcode one file", job);
  add_text(*transcode, "--wait-timeout", job.wait_timeout, "SECONDS",
           "How long to wait for others to release memory (default: 60)");
  const CLI::App* plan = add_job_command(app, "plan", "Show the memory that a transcode would use", job);
  CLI::App* devices = app.add_subcommand("devices", "Show the GPUs, and what each can decode and encode");
  devices->add_flag("--json", devices_as_json, "Print the list as JSON, alone, on standard output");
  const CLI::App* serve = add_serve_command(app, service, config);
  // How `serve` starts its workers. An empty group hides it from the help.
  add_text(*app.add_subcommand("worker")->group(""), "MEDIA_ROOT", worker_root, "DIR", "");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? done : bad_usage;
  }

  Result<> outcome;
  if (*transcode) {
    outcome = transcode_command(job);
  } else if (*plan) {
    outcome = plan_command(job);
  } else if (*devices) {
    outcome = devices_command(devices_as_json);
  } else if (*serve) {
    outcome = config ? with_config(service, *config).and_then(serve_command) : serve_command(service);
  } else if (worker_root) {
    outcome = jobs::worker_main(*worker_root);
  } else {
    std::fputs(app.help().c_str(), stderr);
    return bad_usage;
  }
  if (outcome && (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)) {
    outcome = fail(errc::internal, "cannot write to standard output");
  }
  return outcome ? done : report(outcome.error());
}

}  // namespace
}  // namespace tidepool::cli

int main(int argc, char** argv) {
  // A closed pipe or a file size limit should fail a write, not end the process. An inherited SIG_IGN for
  // SIGCHLD would lose the workers' exit statuses.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  // SVT-AV1 has no other way to keep its banner off standard error.
  ::setenv("SVT_LOG", "0", 0);  // NOLINT(concurrency-mt-unsafe)
  try {
    return tidepool::cli::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tidepool: %s [internal]\n", error.what());
    return tidepool::cli::failed;
  }
}
