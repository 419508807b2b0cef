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
#include "service/wire/presets.h"

namespace tidepool::cli {
namespace {

enum ExitStatus { done = 0, failed = 1, bad_usage = 2, cannot_fit = 3 };

struct FieldFlag {
  const char* field;
  const char* value;
  const char* help;
};

constexpr std::array video_flags{
    FieldFlag{"codec", "NAME", "h264, hevc, av1, vp9, or auto: H.264 where the container takes it"},
    FieldFlag{"width", "N", "Of the picture; alone, it keeps the source's shape"},
    FieldFlag{"height", "N", "Of the picture; alone, it keeps the source's shape"},
    FieldFlag{"bit_depth", "N", "8 or 10"},
    FieldFlag{"quality", "N", "On the codec's CRF scale: lower is better"},
    FieldFlag{"bitrate_kbps", "N", "A target bitrate, instead of a quality"},
    FieldFlag{"rate_control", "NAME", "vbr keeps the bitrate on average, and cbr all the time"},
    FieldFlag{"max_bitrate_kbps", "N", "The ceiling of vbr"},
    FieldFlag{"speed", "NAME", "One of x264's presets, from ultrafast to placebo"},
    FieldFlag{"lookahead", "N", "Frames that the encoder looks ahead; 0 is off"},
    FieldFlag{"async_depth", "N", "Frames that a GPU works on at once"},
    FieldFlag{"b_frames", "N", "The most B-frames in a row"},
    FieldFlag{"ref_frames", "N", "Reference frames"},
    FieldFlag{"keyframe_interval", "N", "The most frames between keyframes"},
    FieldFlag{"threads", "N", "The encoder's threads"},
};

constexpr std::array audio_flags{
    FieldFlag{"codec", "NAME", "aac, opus, copy, none, or auto: AAC, and Opus for WebM"},
    FieldFlag{"tracks", "N,...", "The input's audio tracks to keep, counted from 0 (default: all)"},
    FieldFlag{"channels", "N", "Mix tracks with more channels down to this many"},
    FieldFlag{"bitrate_kbps", "N", "Of each track (default: 64 for each channel)"},
};

CLI::Option* add_text(CLI::App& command, const std::string& name, std::optional<std::string>& into,
                      const char* value, const std::string& help) {
  return command
      .add_option_function<std::string>(
          name, [&into](const std::string& text) { into = text; }, help)
      ->type_name(value);
}

void add_budget(CLI::App& command, BudgetOptions& options) {
  add_text(command, "--budget", options.host, "SIZE", "Host memory, such as 512MiB or 2G (default: auto)");
  add_text(command, "--device-budget", options.device, "SIZE", "Memory on each GPU (default: auto)");
  add_text(command, "--budget-name", options.name, "NAME",
           "Share the budget with your other processes that give this name");
}

void add_presets_dir(CLI::App& command, std::optional<std::string>& into) {
  add_text(command, "--presets-dir", into, "DIR", "A folder of NAME.json files that add or replace presets");
}

void add_fields(CLI::App& command, std::span<const FieldFlag> flags, const std::string& prefix,
                std::map<std::string, std::string>& into, const char* group) {
  for (const FieldFlag& flag : flags) {
    command
        .add_option_function<std::string>(
            flag_for(prefix + flag.field),
            [&into, &flag](const std::string& text) { into[flag.field] = text; }, flag.help)
        ->type_name(flag.value)
        ->group(group);
  }
}

void add_output_settings(CLI::App& command, JobOptions& options) {
  add_fields(command, video_flags, "", options.video, "Video");
  command.add_flag("--low-power,!--no-low-power")
      ->description("Whether a GPU encodes with its fixed-function hardware alone")
      ->each([&options](const std::string& text) { options.video["low_power"] = text; })
      ->group("Video");
  constexpr const char* tracks = "Audio and subtitles";
  add_fields(command, audio_flags, "audio_", options.audio, tracks);
  command.add_flag("--no-audio", options.no_audio, "Leave the sound out")->group(tracks);
  command.add_flag("--no-subtitles", options.no_subtitles, "Leave the subtitles out")->group(tracks);
  constexpr const char* hls = "HLS, for an OUT that ends in .m3u8";
  add_text(command, "--renditions", options.renditions, "LIST",
           "Heights, each with :KBPS or without, such as 1080:5000,720,360")
      ->group(hls);
  add_text(command, "--segment-seconds", options.segment_seconds, "SECONDS", "Of a segment (default: 6)")
      ->group(hls);
}

CLI::App* add_job_command(CLI::App& app, const char* name, const char* help, JobOptions& options) {
  CLI::App& command = *app.add_subcommand(name, help);
  const auto add_file = [&options](const std::string& file) { options.files.push_back(file); };
  command.add_option_function<std::string>("IN", add_file, "The file to read")->type_name("FILE");
  command
      .add_option_function<std::vector<std::string>>(
          "OUT",
          [add_file](const std::vector<std::string>& files) { std::ranges::for_each(files, add_file); },
          "The files to write; each one's extension chooses its container")
      ->type_name("FILE");
  add_text(command, "--job", options.job_file, "FILE",
           "A whole job as JSON, instead of IN and OUT; - is stdin");
  add_text(command, "--preset", options.preset, "NAME",
           "Settings to start from; `tidepool presets` lists them");
  add_presets_dir(command, options.presets_dir);
  add_text(command, "--start", options.start, "TIME", "Where in IN to start, as seconds or [HH:]MM:SS[.fff]");
  add_text(command, "--end", options.end, "TIME", "Where in IN to end");
  command.add_flag("--allow-truncated", options.allow_truncated,
                   "Take what there is of an IN that is cut short");
  add_text(command, "--engine", options.engine, "NAME", "auto (the default), software, va or vpl");
  add_text(command, "--device", options.device, "PATH", "The GPU to use, such as /dev/dri/renderD128");
  command.add_flag("--overwrite", options.overwrite, "Replace OUT if it exists");
  command.add_flag("--fit", options.fit, "Lower async depth, threads and lookahead until the job fits");
  add_budget(command, options.budget);
  command.add_flag("--json", options.json, "Print the result as JSON, alone, on standard output");
  add_output_settings(command, options);
  command.footer(
      fmt::format("Flags apply to each OUT. Names that start with a dash go after --.\n\nExamples:\n"
                  "  tidepool {0} film.mkv film.mp4 --height 720 --lookahead 40 --budget 1G\n"
                  "  tidepool {0} film.mkv film.m3u8 --preset hls-1080p",
                  name));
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
  add_presets_dir(command, options.presets_dir);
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
                                    errc::unknown_preset,  errc::invalid_job,    errc::unsupported_setting};
  return std::ranges::any_of(usage_faults, is_it) ? bad_usage : failed;
}

ExitStatus run(int argc, char** argv) {
  JobOptions job;
  bool list_as_json = false;
  std::optional<std::string> presets_dir;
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
  devices->add_flag("--json", list_as_json, "Print the list as JSON, alone, on standard output");
  CLI::App* presets = app.add_subcommand("presets", "Show the presets");
  add_presets_dir(*presets, presets_dir);
  presets->add_flag("--json", list_as_json, "Print them with their settings as JSON, on standard output");
  const CLI::App* serve = add_serve_command(app, service, config);
  // How `serve` starts its workers. An empty group hides it from the help.
  add_text(*app.add_subcommand("worker")->group(""), "MEDIA_ROOT", worker_root, "DIR", "");
  // CLI11 2.1 takes a `--` that follows an OUT for the end of the command, so it does not get to see one.
  const std::vector<std::string> words{argv, argv + argc};
  const bool takes_files = argc > 1 && (words[1] == transcode->get_name() || words[1] == plan->get_name());
  const auto dashes = takes_files ? std::ranges::find(words, "--") : words.end();
  try {
    app.parse(static_cast<int>(dashes - words.begin()), argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? done : bad_usage;
  }
  if (dashes != words.end()) {
    job.files.insert(job.files.end(), dashes + 1, words.end());
  }

  Result<> outcome;
  if (*transcode) {
    outcome = transcode_command(job);
  } else if (*plan) {
    outcome = plan_command(job);
  } else if (*devices) {
    outcome = devices_command(list_as_json);
  } else if (*presets) {
    outcome = presets_command(presets_dir, list_as_json);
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
