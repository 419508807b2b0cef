#include "api/cli/command_line/flags.h"

#include <fmt/format.h>

#include "api/cli/command_line/command_line.h"
#include "api/cli/options/flag_values.h"
#include "api/cli/options/output_flags.h"
#include "api/cli/settings/setting_table.h"
#include "service/queue/record.h"

namespace tidepool::cli {
namespace {

using Names = std::vector<std::string_view>;

void put(bool& into, const std::string& /*none*/) { into = true; }
void put(std::optional<std::string>& into, const std::string& text) { into = text; }
void put(std::vector<std::string>& into, const std::string& text) { into.push_back(text); }

/// Returns a setter for the nested member that the member pointers in `path` lead to.
template <class... Members>
FlagSetter in(Members... path) {
  return [path...](CommandLine& line, const std::string& text) { put((line.*....*path), text); };
}

Names listed(std::span<const std::string_view> names) { return {names.begin(), names.end()}; }

Flag repeatable(Flag flag) {
  flag.repeats = true;
  return flag;
}

Flag with_alias(std::string alias, Flag flag) {
  flag.help += fmt::format(" (also {})", alias);
  flag.alias = std::move(alias);
  return flag;
}

Flag video_field(const char* field, const char* value, const char* help, Names choices = {}) {
  return {flag_for(field), value, help,
          [field](CommandLine& line, const std::string& text) { line.job.video[field] = text; },
          std::move(choices)};
}

Flag audio_field(const char* field, const char* value, const char* help, Names choices = {}) {
  return {audio_flag_for(field), value, help,
          [field](CommandLine& line, const std::string& text) { line.job.audio[field] = text; },
          std::move(choices)};
}

Flag images_field(const char* field, const char* value, const char* help) {
  return {flag_for(field), value, help,
          [field](CommandLine& line, const std::string& text) { line.job.images[field] = text; }};
}

/// Returns the setter for a flag that takes no value, and stands for one value of a field.
FlagSetter setting(std::map<std::string, std::string> JobOptions::* fields, const char* field,
                   const char* value) {
  return [=](CommandLine& line, const std::string& /*none*/) { (line.job.*fields)[field] = value; };
}

Flag quiet_flag() {
  return {"--quiet", "", "Print no progress and no summary, but only warnings and errors",
          in(&CommandLine::quiet)};
}

Flag job_file_flag() {
  return {"--job", "FILE", "A whole job as JSON, instead of IN and OUT; - is standard input",
          in(&CommandLine::job, &JobOptions::job_file)};
}

Flag json_flag(std::string_view what) {
  return {"--json", "", fmt::format("Print {} as JSON, alone, on standard output", what),
          in(&CommandLine::json)};
}

Flag wait_flag() {
  return {"--wait", "", "Show the job's progress until it ends, and exit as transcode would",
          in(&CommandLine::wait)};
}

Flag presets_dir_flag() {
  return {"--presets-dir", "DIR", "A folder of NAME.json files that add or replace presets",
          in(&CommandLine::job, &JobOptions::presets_dir)};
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
  const auto job = [](auto member) { return in(&CommandLine::job, member); };
  return {
      {"--preset", "NAME", "Settings to start from, such as web-720p", job(&JobOptions::preset),
       preset_names()},
      presets_dir_flag(),
      {"--start", "TIME", "Where in IN to start, as seconds or [HH:]MM:SS[.fff]", job(&JobOptions::start)},
      {"--end", "TIME", "Where in IN to end", job(&JobOptions::end)},
      {"--allow-truncated", "", "Transcode what there is of a truncated IN",
       job(&JobOptions::allow_truncated)},
      {"--allow-damaged", "", "Succeed, with a warning, although much of IN is lost",
       job(&JobOptions::allow_damaged)},
      {"--copy-if-possible", "",
       "Copy the video and each audio track that already meets the other settings, and encode the rest",
       job(&JobOptions::copy_if_possible)},
      {"--metadata", "NAME", "keep (the default), or none to leave out tags, chapters and cover art",
       job(&JobOptions::metadata), listed(names_of(MetadataPolicy{}))},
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
      video_field("codec", "NAME", "h264, hevc, av1, vp9, copy, or auto: H.264 where the container takes it",
                  listed(names_of(Codec{}))),
      video_field("resolution", "N",
                  "Such as 720p, which fits the picture within 1280x720 or 720x1280, and never enlarges it",
                  {"360p", "480p", "720p", "1080p", "1440p", "2160p"}),
      video_field("width", "N", "Picture width; given alone, it keeps the aspect ratio"),
      video_field("height", "N",
                  "Picture height, such as 720 or 720p; given alone, it keeps the aspect ratio"),
      video_field("bit_depth", "N", "8 or 10", {"8", "10"}),
      video_field("profile", "NAME", "H.264's profile: baseline, main or high", listed(names_of(Profile{}))),
      video_field("quality", "N", "On the codec's CRF scale: lower is better"),
      video_field("bitrate_kbps", "N", "A target bitrate, instead of a quality"),
      video_field("rate_control", "NAME", "vbr for an average bitrate, or cbr for a constant one",
                  listed(names_of(RateControl{}))),
      video_field("max_bitrate_kbps", "N", "A ceiling on the bitrate, with a quality or under vbr"),
      video_field("speed", "NAME", "One of x264's presets, from ultrafast to placebo",
                  listed(names_of(Speed{}))),
      video_field("lookahead", "N", "Frames that the encoder looks ahead; 0 is off"),
      video_field("async_depth", "N", "Frames that a GPU works on at once"),
      video_field("b_frames", "N", "The most B-frames in a row"),
      video_field("ref_frames", "N", "Reference frames"),
      video_field("keyframe_interval", "N", "The most frames between keyframes"),
      video_field("threads", "N", "The encoder's threads"),
      {"--low-power", "", "Encode with the GPU's fixed-function hardware alone",
       setting(&JobOptions::video, "low_power", "true")},
      {"--no-low-power", "", "Encode with the GPU's shaders too",
       setting(&JobOptions::video, "low_power", "false")},
      {"--driver-tone-mapping", "", "Let an Intel GPU's driver tone-map HDR10, and not the CPU",
       setting(&JobOptions::video, "driver_tone_mapping", "true")},
      {"--no-driver-tone-mapping", "", "Let the CPU tone-map, which is the default",
       setting(&JobOptions::video, "driver_tone_mapping", "false")},
      {"--video-copy-if-possible", "", "As --copy-if-possible, for the video alone",
       setting(&JobOptions::video, "copy_if_possible", "true")},
  };
}

std::vector<Flag> filter_flags() {
  return {
      video_field("max_frame_rate", "N", "Drop frames to keep to this many a second"),
      video_field("crop", "SIDES", "Pixels to remove, as top=140,bottom=140 or as LEFT,TOP,RIGHT,BOTTOM"),
      with_alias(
          "--overlays",
          repeatable(
              {"--overlay", "FILE",
               "An image to draw over the picture; repeat it for more. Settings may follow, as in "
               "logo.png,position=top-left, and width, margin and opacity are fractions or percentages",
               in(&CommandLine::job, &JobOptions::overlays)})),
      video_field("burn_subtitles", "FILE",
                  "Subtitles to draw into the picture: a file, or the number of one of the input's tracks"),
  };
}

std::vector<Flag> picture_flags() {
  return {
      images_field("at_seconds", "TIME",
                   "Take one picture at this time (default: the first frame that is not blank)"),
      images_field("every_seconds", "TIME", "Take a series of pictures, this far apart"),
      images_field("columns", "N", "For a .vtt storyboard: the tiles across a sprite sheet"),
      images_field("rows", "N", "For a .vtt storyboard: the tiles down a sprite sheet"),
  };
}

std::vector<Flag> track_flags() {
  return {
      audio_field("codec", "NAME",
                  "aac, opus, mp3, flac, pcm, ac3, copy, none, or auto: the container's usual one",
                  listed(names_of(AudioCodec{}))),
      audio_field("tracks", "N,...", "The input's audio tracks to keep, counted from 0 (default: all)"),
      audio_field("channels", "N", "Mix tracks with more channels down to this many"),
      audio_field("bitrate_kbps", "N", "The bitrate of each track (default: 64 for each channel)"),
      {"--audio-copy-if-possible", "", "As --copy-if-possible, for the audio alone",
       setting(&JobOptions::audio, "copy_if_possible", "true")},
      with_alias("--audio-loudness-lufs",
                 audio_field("loudness_lufs", "N", "Normalise the loudness by EBU R128, such as to -16")),
      with_alias(
          "--audio-true-peak-dbtp",
          audio_field("true_peak_dbtp", "N", "The limit on the true peak when normalising, -1 by default")),
      {"--no-audio", "", "Leave the audio out", in(&CommandLine::job, &JobOptions::no_audio)},
      {"--subtitle-tracks", "N,...", "The input's subtitle tracks to keep, counted from 0 (default: all)",
       in(&CommandLine::job, &JobOptions::subtitle_tracks)},
      {"--no-subtitles", "", "Leave the subtitles out", in(&CommandLine::job, &JobOptions::no_subtitles)},
  };
}

std::vector<Flag> hls_flags() {
  return {
      {"--resolutions", "LIST",
       "A rendition for each resolution, with an optional :KBPS, such as 1080p:5000,720p,360p",
       in(&CommandLine::job, &JobOptions::resolutions)},
      {"--renditions", "LIST", "The same with exact heights, whatever the picture's shape",
       in(&CommandLine::job, &JobOptions::renditions)},
      {"--segment-seconds", "N", "The length of a segment (default: 6)",
       in(&CommandLine::job, &JobOptions::segment_seconds)},
  };
}

std::vector<Flag> budget_flags() {
  return {
      {"--budget", "SIZE",
       "Host memory, such as 512MiB or 2G (default: auto, four fifths of what is available)",
       in(&CommandLine::budget, &BudgetOptions::host)},
      {"--device-budget", "SIZE", "Memory on each GPU (default: auto)",
       in(&CommandLine::budget, &BudgetOptions::device)},
      {"--budget-name", "NAME", "Share the budget with your other processes that give this name",
       in(&CommandLine::budget, &BudgetOptions::name)},
  };
}

std::vector<Flag> service_flags() {
  const auto service = [](auto member) { return in(&CommandLine::service, member); };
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
      {"--config", "FILE", "A TOML file with these settings", in(&CommandLine::serve, &ServeFlags::config)}};
  for (const Setting& setting : all_settings()) {
    if (setting.secret) {
      continue;
    }
    const auto store = [name = setting.name](CommandLine& line, const std::string& text) {
      std::string& value = line.serve.values[std::string{name}];
      value += value.empty() ? text : ',' + text;
    };
    flags.push_back({flag_for(std::string{setting.name}), setting.kind.label,
                     setting.default_text.empty()
                         ? std::string{setting.help}
                         : fmt::format("{} (default: {})", setting.help, setting.default_text),
                     store, setting.kind.choices == nullptr ? Names{} : listed(setting.kind.choices()),
                     setting.kind.type == TomlType::list});
  }
  return flags;
}

std::vector<Flag> submit_flags() {
  const auto transfer = [](auto member) { return in(&CommandLine::transfer, member); };
  return {
      job_file_flag(),
      wait_flag(),
      {"--upload", "", "IN, overlays and subtitle files are on this machine: send them first",
       transfer(&FileTransferOptions::upload)},
      {"--download", "", "Each OUT is on this machine: wait for the job, and fetch its results",
       transfer(&FileTransferOptions::download)},
      {"--keep-files", "", "Do not delete the service's copies of what was sent and fetched",
       transfer(&FileTransferOptions::keep_files)},
      repeatable({"--label", "NAME=VALUE", "A label to find the job by; repeat it for more",
                  in(&CommandLine::job, &JobOptions::labels)}),
      {"--priority", "N", "Jobs with a higher priority start first (default: 0)",
       in(&CommandLine::job, &JobOptions::priority)},
      {"--idempotency-key", "KEY", "Makes the command safe to repeat: the same key gives the same job",
       in(&CommandLine::idempotency_key)},
      {"--webhook", "URL", "A URL that the service calls when the job ends",
       in(&CommandLine::job, &JobOptions::webhook)},
      quiet_flag(),
      json_flag("the job"),
  };
}

std::vector<Flag> batch_flags() {
  const auto batch = [](auto member) { return in(&CommandLine::batch, member); };
  return {
      {"--output-dir", "DIR", "The folder for the outputs", batch(&BatchOptions::output_dir)},
      {"--format",
       "EXT",
       "The outputs' extension, such as mp4",
       batch(&BatchOptions::format),
       {"mp4", "mkv", "webm", "mov", "m3u8", "mpd", "m4a", "mp3", "flac", "opus", "wav", "jpg", "png", "gif",
        "webp"}},
      {"--max-jobs", "N", "The most files at once (default: as many as keep the processors busy)",
       batch(&BatchOptions::max_jobs)},
      {"--wait-timeout", "DURATION",
       "How long to wait for other programs to release memory (default: no limit)",
       in(&CommandLine::wait_timeout)},
      quiet_flag(),
      json_flag("the summary"),
  };
}

std::vector<Flag> list_flags() {
  const auto list = [](auto member) { return in(&CommandLine::list, member); };
  return {
      repeatable({"--state", "STATE,...",
                  "Only jobs that are queued, running, succeeded, failed or cancelled",
                  list(&ListOptions::states), listed(names_of(jobs::State{}))}),
      repeatable({"--label", "NAME=VALUE", "Only jobs with this label; repeat it for more",
                  list(&ListOptions::labels)}),
      {"--created-after", "DATE", "Only jobs created since then, such as 2030-01-31 or 2030-01-31T12:00:00Z",
       list(&ListOptions::created_after)},
      {"--created-before", "DATE", "Only jobs created before then", list(&ListOptions::created_before)},
      {"--limit", "N", fmt::format("The most jobs to list (default: {})", default_list_limit),
       list(&ListOptions::limit)},
      {"--cursor", "CURSOR", "Continue from where an earlier list ended", list(&ListOptions::cursor)},
      {"--all", "", "List all jobs, with no limit", list(&ListOptions::all)},
      wait_flag(),
      quiet_flag(),
      json_flag("the list or the job"),
  };
}

std::vector<Flag> flags_of(CliAction action) {
  switch (action) {
    case CliAction::transcode:
      return {job_file_flag(),
              {"--wait-timeout", "DURATION", "How long to wait for others to release memory (default: 60s)",
               in(&CommandLine::wait_timeout)},
              quiet_flag(),
              json_flag("the job")};
    case CliAction::batch:
      return batch_flags();
    case CliAction::plan:
      return {job_file_flag(), quiet_flag(), json_flag("the plan")};
    case CliAction::probe:
      return {json_flag("the description")};
    case CliAction::devices:
      return {json_flag("the list")};
    case CliAction::presets:
      return {presets_dir_flag(), json_flag("the presets and their settings")};
    case CliAction::serve:
      return serve_flags();
    case CliAction::submit:
      return submit_flags();
    case CliAction::jobs:
      return list_flags();
    case CliAction::cancel:
      return {json_flag("the job")};
    case CliAction::top:
      return {
          {"--once", "", "Print one snapshot, even on a terminal", in(&CommandLine::top, &TopOptions::once)},
          {"--interval", "DURATION",
           fmt::format("The time between updates (default: {})", default_top_interval),
           in(&CommandLine::top, &TopOptions::interval)},
          json_flag("one snapshot")};
    case CliAction::help:
    case CliAction::version:
    case CliAction::worker:
      break;
  }
  return {};
}

}  // namespace

const SharedFlags& shared_flags() {
  static const SharedFlags flags{{"The job", job_flags()},       {"Video", video_flags()},
                                 {"Filters", filter_flags()},    {"Audio and subtitles", track_flags()},
                                 {"Pictures", picture_flags()},  {"HLS and DASH", hls_flags()},
                                 {"The budget", budget_flags()}, {"The service", service_flags()}};
  return flags;
}

std::vector<Flag> own_flags(CliAction action) {
  std::vector<Flag> flags = flags_of(action);
  flags.push_back({"--help", "", "Print this command's help",
                   [](CommandLine& line, const std::string& /*none*/) { line.action = CliAction::help; }});
  return flags;
}

}  // namespace tidepool::cli
