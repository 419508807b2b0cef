#include "api/cli/command_line/flags.h"

#include <fmt/format.h>

#include "api/cli/command_line/command_line.h"
#include "api/cli/options/flag_values.h"
#include "api/cli/settings/setting_table.h"
#include "service/queue/record.h"

namespace tidepool::cli {
namespace {

using Line = CommandLine;
using Names = std::vector<std::string_view>;

void put(bool& into, const std::string& /*none*/) { into = true; }
void put(std::optional<std::string>& into, const std::string& text) { into = text; }
void put(std::vector<std::string>& into, const std::string& text) { into.push_back(text); }

/// Stores in the member that `path` leads to.
template <class... Members>
Store in(Members... path) {
  return [path...](Line& line, const std::string& text) { put((line.*....*path), text); };
}

Names listed(std::span<const std::string_view> names) { return {names.begin(), names.end()}; }

Flag repeatable(Flag flag) {
  flag.repeats = true;
  return flag;
}

Flag video_field(const char* field, const char* value, const char* help, Names choices = {}) {
  return {flag_for(field), value, help,
          [field](Line& line, const std::string& text) { line.job.video[field] = text; }, std::move(choices)};
}

Flag audio_field(const char* field, const char* value, const char* help, Names choices = {}) {
  return {flag_for(std::string{"audio_"} + field), value, help,
          [field](Line& line, const std::string& text) { line.job.audio[field] = text; }, std::move(choices)};
}

Store low_power_as(const char* value) {
  return [value](Line& line, const std::string& /*none*/) { line.job.video["low_power"] = value; };
}

Flag json_flag(std::string_view what) {
  return {"--json", "", fmt::format("Print {} as JSON, alone, on standard output", what), in(&Line::json)};
}

Flag wait_flag() {
  return {"--wait", "", "Show the job's progress until it ends, and exit as transcode would",
          in(&Line::wait)};
}

Flag presets_dir_flag() {
  return {"--presets-dir", "DIR", "A folder of NAME.json files that add or replace presets",
          in(&Line::job, &JobOptions::presets_dir)};
}

Names preset_names() {
  static const wire::Presets presets = wire::built_in_presets();
  Names names;
  for (const auto& [name, preset] : presets) {
    names.emplace_back(name);
  }
  return names;
}

std::vector<Flag> job_flags() {
  const auto job = [](auto member) { return in(&Line::job, member); };
  return {
      {"--job", "FILE", "A whole job as JSON, instead of IN and OUT; - is standard input",
       job(&JobOptions::job_file)},
      {"--preset", "NAME", "Settings to start from, such as web-720p", job(&JobOptions::preset),
       preset_names()},
      presets_dir_flag(),
      {"--start", "TIME", "Where in IN to start, as seconds or [HH:]MM:SS[.fff]", job(&JobOptions::start)},
      {"--end", "TIME", "Where in IN to end", job(&JobOptions::end)},
      {"--allow-truncated", "", "Take what there is of an IN that is cut short",
       job(&JobOptions::allow_truncated)},
      {"--allow-damaged", "", "Succeed, with a warning, although much of IN is lost",
       job(&JobOptions::allow_damaged)},
      {"--engine", "NAME", "auto (the default), software, va, vpl or nvidia", job(&JobOptions::engine),
       listed(names_of(Engine{}))},
      {"--device", "GPU", "The GPU to use, such as /dev/dri/renderD128 or cuda:0", job(&JobOptions::device)},
      {"--overwrite", "", "Replace OUT if it exists", job(&JobOptions::overwrite)},
      {"--fit", "", "Lower async depth, threads and lookahead until the job fits the budget",
       job(&JobOptions::fit)},
  };
}

std::vector<Flag> video_flags() {
  return {
      video_field("codec", "NAME", "h264, hevc, av1, vp9, or auto: H.264 where the container takes it",
                  listed(names_of(Codec{}))),
      video_field("width", "N", "Of the picture; alone, it keeps the source's shape"),
      video_field("height", "N", "Of the picture; alone, it keeps the source's shape"),
      video_field("bit_depth", "N", "8 or 10", {"8", "10"}),
      video_field("quality", "N", "On the codec's CRF scale: lower is better"),
      video_field("bitrate_kbps", "N", "A target bitrate, instead of a quality"),
      video_field("rate_control", "NAME", "vbr keeps the bitrate on average, and cbr all the time",
                  listed(names_of(RateControl{}))),
      video_field("max_bitrate_kbps", "N", "The ceiling of vbr"),
      video_field("speed", "NAME", "One of x264's presets, from ultrafast to placebo",
                  listed(names_of(Speed{}))),
      video_field("lookahead", "N", "Frames that the encoder looks ahead; 0 is off"),
      video_field("async_depth", "N", "Frames that a GPU works on at once"),
      video_field("b_frames", "N", "The most B-frames in a row"),
      video_field("ref_frames", "N", "Reference frames"),
      video_field("keyframe_interval", "N", "The most frames between keyframes"),
      video_field("threads", "N", "The encoder's threads"),
      {"--low-power", "", "Have a GPU encode with its fixed-function hardware alone", low_power_as("true")},
      {"--no-low-power", "", "Have it use its shaders too", low_power_as("false")},
  };
}

std::vector<Flag> track_flags() {
  return {
      audio_field("codec", "NAME", "aac, opus, copy, none, or auto: AAC, and Opus for WebM",
                  listed(names_of(AudioCodec{}))),
      audio_field("tracks", "N,...", "The input's audio tracks to keep, counted from 0 (default: all)"),
      audio_field("channels", "N", "Mix tracks with more channels down to this many"),
      audio_field("bitrate_kbps", "N", "Of each track (default: 64 for each channel)"),
      {"--no-audio", "", "Leave the sound out", in(&Line::job, &JobOptions::no_audio)},
      {"--no-subtitles", "", "Leave the subtitles out", in(&Line::job, &JobOptions::no_subtitles)},
  };
}

std::vector<Flag> hls_flags() {
  return {
      {"--renditions", "LIST", "Heights, each with :KBPS or without, such as 1080:5000,720,360",
       in(&Line::job, &JobOptions::renditions)},
      {"--segment-seconds", "N", "The length of a segment (default: 6)",
       in(&Line::job, &JobOptions::segment_seconds)},
  };
}

std::vector<Flag> budget_flags() {
  return {
      {"--budget", "SIZE",
       "Host memory, such as 512MiB or 2G (default: auto, four fifths of what is available)",
       in(&Line::budget, &BudgetOptions::host)},
      {"--device-budget", "SIZE", "Memory on each GPU (default: auto)",
       in(&Line::budget, &BudgetOptions::device)},
      {"--budget-name", "NAME", "Share the budget with your other processes that give this name",
       in(&Line::budget, &BudgetOptions::name)},
  };
}

std::vector<Flag> service_flags() {
  const auto service = [](auto member) { return in(&Line::service, member); };
  return {
      {"--url", "URL",
       fmt::format("Where the service is (default: TIDEPOOL_URL, or http://{})", default_address),
       service(&ServiceOptions::url)},
      {"--token-file", "FILE", "Send the first token in it (default: TIDEPOOL_TOKEN_FILE)",
       service(&ServiceOptions::token_file)},
      {"--ca-file", "FILE",
       "Certificates of a private authority, in PEM, for https (default: TIDEPOOL_CA_FILE)",
       service(&ServiceOptions::ca_file)},
      {"--request-timeout", "DURATION",
       fmt::format("How long the service may take to answer (default: {})", default_request_timeout),
       service(&ServiceOptions::request_timeout)},
  };
}

std::vector<Flag> serve_flags() {
  std::vector<Flag> flags{
      {"--config", "FILE", "A TOML file with these settings", in(&Line::serve, &ServeFlags::config)}};
  for (const Setting& setting : all_settings()) {
    if (setting.secret) {
      continue;
    }
    const auto store = [name = setting.name](Line& line, const std::string& text) {
      std::string& value = line.serve.values[std::string{name}];
      value += value.empty() ? text : ',' + text;
    };
    flags.push_back({flag_for(std::string{setting.name}), setting.kind.label,
                     setting.preset.empty() ? std::string{setting.help}
                                            : fmt::format("{} (default: {})", setting.help, setting.preset),
                     store, setting.kind.choices == nullptr ? Names{} : listed(setting.kind.choices()),
                     setting.kind.form == Form::list});
  }
  return flags;
}

std::vector<Flag> submit_flags() {
  return {
      wait_flag(),
      repeatable({"--label", "NAME=VALUE", "A note to find the job by; give it once for each",
                  in(&Line::job, &JobOptions::labels)}),
      {"--priority", "N", "A higher one starts first (default: 0)", in(&Line::job, &JobOptions::priority)},
      {"--idempotency-key", "KEY", "Makes the command safe to repeat: the same key gives the same job",
       in(&Line::idempotency_key)},
      {"--webhook", "URL", "For the service to call when the job ends", in(&Line::job, &JobOptions::webhook)},
      json_flag("the job"),
  };
}

std::vector<Flag> list_flags() {
  const auto list = [](auto member) { return in(&Line::list, member); };
  return {
      repeatable({"--state", "STATE,...",
                  "Only jobs that are queued, running, succeeded, failed or cancelled",
                  list(&ListOptions::states), listed(names_of(jobs::State{}))}),
      repeatable({"--label", "NAME=VALUE", "Only jobs with this label; give it once for each",
                  list(&ListOptions::labels)}),
      {"--created-after", "DATE", "Only jobs from then on, such as 2030-01-31 or 2030-01-31T12:00:00Z",
       list(&ListOptions::created_after)},
      {"--created-before", "DATE", "Only jobs from before then", list(&ListOptions::created_before)},
      {"--limit", "N", fmt::format("The most jobs to list (default: {})", default_list_limit),
       list(&ListOptions::limit)},
      {"--cursor", "CURSOR", "Go on from where an earlier list ended", list(&ListOptions::cursor)},
      {"--all", "", "List them all, however many", list(&ListOptions::all)},
      wait_flag(),
      json_flag("the list or the job"),
  };
}

std::vector<Flag> flags_of(Action action) {
  switch (action) {
    case Action::transcode:
      return {{"--wait-timeout", "DURATION", "How long to wait for others to release memory (default: 60s)",
               in(&Line::wait_timeout)},
              json_flag("the job")};
    case Action::plan:
      return {json_flag("the plan")};
    case Action::devices:
      return {json_flag("the list")};
    case Action::presets:
      return {presets_dir_flag(), json_flag("them with their settings")};
    case Action::serve:
      return serve_flags();
    case Action::submit:
      return submit_flags();
    case Action::jobs:
      return list_flags();
    case Action::cancel:
      return {json_flag("the job")};
    case Action::top:
      return {{"--once", "", "Print one snapshot, even on a terminal", in(&Line::top, &TopOptions::once)},
              {"--interval", "DURATION", fmt::format("Between updates (default: {})", default_top_interval),
               in(&Line::top, &TopOptions::interval)},
              json_flag("one snapshot")};
    case Action::help:
    case Action::version:
    case Action::worker:
      break;
  }
  return {};
}

}  // namespace

const SharedFlags& shared_flags() {
  static const SharedFlags flags{
      {"The job", job_flags()}, {"Video", video_flags()},       {"Audio and subtitles", track_flags()},
      {"HLS", hls_flags()},     {"The budget", budget_flags()}, {"The service", service_flags()}};
  return flags;
}

std::vector<Flag> own_flags(Action action) {
  std::vector<Flag> flags = flags_of(action);
  flags.push_back({"--help", "", "Print this command's help",
                   [](Line& line, const std::string& /*none*/) { line.action = Action::help; }});
  return flags;
}

}  // namespace tidepool::cli
