// The only file that includes CLI11, which is slow to compile.
#include "api/cli/command_line.h"

#include <algorithm>
#include <array>
#include <cstdio>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/format.h>

#include "api/cli/setting_table.h"
#include "service/jobs/errors.h"

namespace tidepool::cli {
namespace {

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
  command
      .add_option_function<std::string>("IN", add_file,
                                        "The file to read, or an http(s):// or s3:// URL that "
                                        "TIDEPOOL_INPUT_HOSTS or TIDEPOOL_INPUT_BUCKETS allows")
      ->type_name("FILE");
  command
      .add_option_function<std::vector<std::string>>(
          "OUT",
          [add_file](const std::vector<std::string>& files) { std::ranges::for_each(files, add_file); },
          "The files to write, or s3:// URLs that TIDEPOOL_OUTPUT_BUCKETS allows; each one's extension "
          "chooses its container")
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
  add_text(command, "--engine", options.engine, "NAME", "auto (the default), software, va, vpl or nvidia");
  add_text(command, "--device", options.device, "PATH",
           "The GPU to use, such as /dev/dri/renderD128 or cuda:0");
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

CLI::App* add_serve_command(CLI::App& app, ServeFlags& flags) {
  CLI::App& command = *app.add_subcommand("serve", "Run jobs that arrive over HTTP");
  add_text(command, "--config", flags.config, "FILE", "A TOML file with these settings");
  std::string secrets;
  for (const Setting& setting : all_settings()) {
    if (setting.secret) {
      secrets += fmt::format("  {:<32}{}\n", variable_for(setting.name), setting.help);
      continue;
    }
    const std::string name{setting.name};
    CLI::Option* option =
        command.add_option(flag_for(name))
            ->description(setting.preset.empty()
                              ? std::string{setting.help}
                              : fmt::format("{} (default: {})", setting.help, setting.preset));
    option->type_name(std::string{setting.kind.label})->each([&flags, name](const std::string& text) {
      std::string& value = flags.values[name];
      value += value.empty() ? text : ',' + text;
    });
    if (setting.kind.form == Form::list) {
      option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
  }
  // CLI11's own refusal would repeat the words, and one may be a secret.
  command.allow_extras();
  command.footer(
      fmt::format("--max-jobs is TIDEPOOL_MAX_JOBS in the environment and max_jobs in the file, and so on.\n"
                  "Flags override the environment, which overrides the file. Secrets have no flag:\n{}\n"
                  "Example:\n  tidepool serve --media-root media --state-dir state --budget 4G",
                  secrets));
  return &command;
}

Error stray_word_error(const std::string& word) {
  if (!word.starts_with("--")) {
    return fail(errc::invalid_setting,
                "serve takes only flags with two dashes, each with one value; put a value that has a space, "
                "such as \"2 GB\", in quotes")
        .value();
  }
  const std::string name = word.substr(0, word.find('=')).substr(2);
  const Setting* setting = nearest_setting(name);
  std::string advice = "`tidepool serve --help` lists the flags";
  if (setting != nullptr && setting->secret) {
    advice = fmt::format("other users could see a secret there, so give {}-file or {}",
                         flag_for(std::string{setting->name}), variable_for(setting->name));
  } else if (setting != nullptr) {
    advice = fmt::format("did you mean {}?", flag_for(std::string{setting->name}));
  }
  return fail(errc::invalid_setting, fmt::format("unknown flag --{}; {}", name, advice)).value();
}

}  // namespace

tl::expected<CommandLine, ExitStatus> read_command_line(int argc, const char* const* argv) {
  using enum CommandLine::Command;
  CommandLine line;
  CLI::App app{"Transcodes video inside a memory budget.", "tidepool"};
  app.set_version_flag("--version", "tidepool " TIDEPOOL_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 done, 1 the job failed, 2 bad usage, 3 the job cannot fit the budget.");
  std::optional<CommandLine::Command> chosen;
  const auto as = [&chosen](CommandLine::Command command, CLI::App* words) -> CLI::App& {
    return *words->callback([&chosen, command] { chosen = command; });
  };
  add_text(as(transcode, add_job_command(app, "transcode", "Transcode one file", line.job)), "--wait-timeout",
           line.job.wait_timeout, "SECONDS", "How long to wait for others to release memory (default: 60)");
  as(plan, add_job_command(app, "plan", "Show the memory that a transcode would use", line.job));
  as(devices, app.add_subcommand("devices", "Show the GPUs, and what each can decode and encode"))
      .add_flag("--json", line.job.json, "Print the list as JSON, alone, on standard output");
  CLI::App& listing = as(presets, app.add_subcommand("presets", "Show the presets"));
  add_presets_dir(listing, line.job.presets_dir);
  listing.add_flag("--json", line.job.json, "Print them with their settings as JSON, on standard output");
  const CLI::App& serving = as(serve, add_serve_command(app, line.serve));
  // How `serve` starts its workers. An empty group hides it from the help.
  as(worker, app.add_subcommand("worker")->group("")).add_option("MEDIA_ROOT", line.worker_root)->required();

  // CLI11 2.1 takes a `--` that follows an OUT for the end of the command, so it does not get to see one.
  const std::vector<std::string> words{argv, argv + argc};
  const bool takes_files = argc > 1 && (words[1] == "transcode" || words[1] == "plan");
  const auto dashes = takes_files ? std::ranges::find(words, "--") : words.end();
  try {
    app.parse(static_cast<int>(dashes - words.begin()), argv);
  } catch (const CLI::ParseError& error) {
    return tl::unexpected{app.exit(error) == 0 ? ExitStatus::done : ExitStatus::bad_usage};
  }
  if (dashes != words.end()) {
    line.job.files.insert(line.job.files.end(), dashes + 1, words.end());
  }
  if (const std::vector<std::string> stray = serving.remaining(); !stray.empty()) {
    return tl::unexpected{report(stray_word_error(stray.front()))};
  }
  if (!chosen) {
    std::fputs(app.help().c_str(), stderr);
    return tl::unexpected{ExitStatus::bad_usage};
  }
  line.command = *chosen;
  return line;
}

}  // namespace tidepool::cli
