#include "api/cli/command_line/commands.h"

#include "api/cli/command_line/flags.h"
#include "api/cli/settings/setting_table.h"

namespace tidepool::cli {
namespace {

constexpr std::string_view about_files =
    "Each OUT's extension chooses its container: .m3u8 makes an HLS ladder, .mpd a DASH one, and .jpg a "
    "poster. A flag applies to each OUT that has a use for it, and "
    "overrides a job file. Names that start with a dash go after --.";

Subcommand serve_command() {
  std::vector<Definition> secrets;
  for (const Setting& setting : all_settings()) {
    if (setting.secret) {
      secrets.push_back({variable_for(setting.name), std::string{setting.help}});
    }
  }
  return {.action = CliAction::serve,
          .name = "serve",
          .summary = "Run jobs that arrive over HTTP",
          .usages = {"--media-root DIR --state-dir DIR [FLAG...]", "--config FILE [FLAG...]"},
          .paragraphs =
              {"--max-jobs is TIDEPOOL_MAX_JOBS in the environment and max_jobs in the file, and so on. "
               "Flags override the environment, which overrides the file. Secrets have no flag, since "
               "other users could see it."},
          .variables = std::move(secrets),
          .examples = {{"Serve this machine's users within 4 GiB",
                        "tidepool serve --media-root media --state-dir state --budget 4G"},
                       {"Read the settings from a file, and override one",
                        "tidepool serve --config tidepool.toml --max-jobs 2"}}};
}

std::vector<Subcommand> all_commands() {
  const SharedFlags& shared = shared_flags();
  const std::vector groups{&shared.job,    &shared.budget,   &shared.video, &shared.filters,
                           &shared.tracks, &shared.pictures, &shared.hls};
  const std::vector<Definition> token{{variable_for("token"), "The token to send, instead of a file"}};
  std::vector<Subcommand> commands{
      {.action = CliAction::transcode,
       .name = "transcode",
       .summary = "Transcode one file",
       .usages = {"IN OUT... [FLAG...]", "--job FILE [FLAG...]"},
       .paragraphs =
           {"Reserves the memory that the job needs, and runs it in this process. Ctrl-C cancels it, and "
            "leaves no output.",
            about_files,
            "IN may be an http(s):// or s3:// URL that TIDEPOOL_INPUT_HOSTS or TIDEPOOL_INPUT_BUCKETS "
            "allows, and OUT an s3:// URL that TIDEPOOL_OUTPUT_BUCKETS allows."},
       .operands = Operands::files,
       .groups = groups,
       .examples = {{"Make a 720p copy within 1 GiB",
                     "tidepool transcode film.mkv film.mp4 --height 720 --budget 1G"},
                    {"Cut half a minute into two formats, from one decode",
                     "tidepool transcode film.mkv clip.mp4 clip.webm --start 1:30 --end 2:00"},
                    {"Add a watermark",
                     "tidepool transcode film.mkv film.mp4 --overlay logo.png,width=15%,opacity=0.8"},
                    {"Make an HLS ladder", "tidepool transcode film.mkv hls/film.m3u8 --preset hls-1080p"}}},
      {.action = CliAction::batch,
       .name = "batch",
       .summary = "Transcode many files, or whole folders",
       .usages = {"IN... --output-dir DIR --format EXT [FLAG...]"},
       .paragraphs =
           {"Runs as many files at once as the budget and the processors allow. A folder's tree is kept "
            "under "
            "DIR, and its hidden files and those that are not media are left out.",
            "A file whose output exists is skipped unless --overwrite is given, so the same command "
            "continues "
            "a batch that was stopped. A failure costs only its file, and no source is ever replaced."},
       .operands = Operands::files,
       .groups = groups,
       .examples = {{"Convert a folder for the web",
                     "tidepool batch videos --output-dir web --format mp4 --preset web-720p"},
                    {"Remux two files where that is enough",
                     "tidepool batch a.mkv b.mov --output-dir out --format mp4 --copy-if-possible"}}},
      {.action = CliAction::plan,
       .name = "plan",
       .summary = "Show the memory that a transcode would use, and why",
       .usages = {"IN OUT... [FLAG...]", "--job FILE [FLAG...]"},
       .paragraphs =
           {"Reads the start of IN, lists all that would hold memory, and says whether the job fits the "
            "budget. It writes no file.",
            about_files},
       .operands = Operands::files,
       .groups = groups,
       .examples = {{"See what a deep lookahead costs", "tidepool plan film.mkv film.mp4 --lookahead 120"},
                    {"See what would be lowered to fit",
                     "tidepool plan film.mkv film.mp4 --budget 256MiB --fit"}}},
      {.action = CliAction::probe,
       .name = "probe",
       .summary = "Show what a media file holds",
       .usages = {"IN [FLAG...]"},
       .paragraphs = {"Lists the format, the length and the tracks, with the numbers that flags such as "
                      "--audio-tracks take. IN may be a URL, as for transcode."},
       .operands = Operands::files,
       .examples = {{"Describe a file", "tidepool probe film.mkv"}}},
      {.action = CliAction::devices,
       .name = "devices",
       .summary = "Show the GPUs, and what each can decode and encode",
       .usages = {"[FLAG...]"},
       .paragraphs = {"It tries each encoder, which takes some seconds."},
       .examples = {{"Find a name for --device", "tidepool devices"}}},
      {.action = CliAction::presets,
       .name = "presets",
       .summary = "Show the presets",
       .usages = {"[FLAG...]"},
       .examples = {{"List the built-in ones", "tidepool presets"},
                    {"See their settings, and those of your own",
                     "tidepool presets --presets-dir presets --json"}}},
      serve_command(),
      {.action = CliAction::submit,
       .name = "submit",
       .summary = "Send a job to a service",
       .usages = {"IN OUT... [FLAG...]", "--job FILE [FLAG...]"},
       .paragraphs = {"Prints the job's id. IN and OUT are relative to the service's media root, unless "
                      "--upload or --download says that they are here. "
                      "The presets and the budget are the service's. Ctrl-C ends a --wait, and the job goes "
                      "on; with --download it cancels the job.",
                      about_files},
       .operands = Operands::files,
       .groups = {&shared.service, &shared.job, &shared.video, &shared.filters, &shared.tracks,
                  &shared.pictures, &shared.hls},
       .variables = token,
       .examples = {{"Transcode there, and watch",
                     "tidepool submit in/film.mkv out/film.mp4 --height 720 --wait"},
                    {"Send a file from here, and fetch the result",
                     "tidepool submit film.mkv film.mp4 --upload --download"},
                    {"Queue an urgent job, safe to repeat",
                     "tidepool submit --job job.json --priority 10 --idempotency-key order-1234"},
                    {"Label a job", "tidepool submit in/film.mkv out/news.mp4 --label team=news"}}},
      {.action = CliAction::jobs,
       .name = "jobs",
       .summary = "List a service's jobs, or show one",
       .usages = {"[FLAG...]", "ID [--wait] [FLAG...]"},
       .paragraphs =
           {"The newest come first. With an ID it shows that job's state, progress and memory, and why it "
            "waits or failed."},
       .operands = Operands::optional_id,
       .groups = {&shared.service},
       .variables = token,
       .examples = {{"List what is unfinished", "tidepool jobs --state queued,running"},
                    {"List all of one team's failures",
                     "tidepool jobs --state failed --label team=news --all"},
                    {"Watch one job to its end", "tidepool jobs 3f9c2a7be1d04c58a6b07e12 --wait"}}},
      {.action = CliAction::cancel,
       .name = "cancel",
       .summary = "Cancel a service's job",
       .usages = {"ID [FLAG...]"},
       .paragraphs =
           {"The job leaves no output. One that has already succeeded or failed cannot be cancelled."},
       .operands = Operands::id,
       .groups = {&shared.service},
       .variables = token,
       .examples = {{"Cancel a job", "tidepool cancel 3f9c2a7be1d04c58a6b07e12"}}},
      {.action = CliAction::top,
       .name = "top",
       .summary = "Watch a service's memory and jobs",
       .usages = {"[FLAG...]"},
       .paragraphs =
           {"Shows the budget beside what is accounted and what is observed, each unfinished job's "
            "progress, plan and peak, and why a job waits. On a terminal it keeps up to date until q or "
            "Ctrl-C; elsewhere it prints one snapshot."},
       .groups = {&shared.service},
       .variables = token,
       .examples = {{"Watch the service on this machine", "tidepool top"},
                    {"Take a snapshot of another",
                     "tidepool top --once --url https://video.example.com --token-file token"}}},
  };
  for (Subcommand& command : commands) {
    command.flags = own_flags(command.action);
  }
  return commands;
}

}  // namespace

std::vector<const Flag*> Subcommand::all_flags() const {
  std::vector<const Flag*> all;
  const auto add = [&](const std::vector<Flag>& some) {
    for (const Flag& flag : some) {
      all.push_back(&flag);
    }
  };
  add(flags);
  for (const FlagGroup* group : groups) {
    add(group->flags);
  }
  return all;
}

const Program& the_program() {
  static const Program program{
      .summary = "Transcode video inside a memory budget",
      .description =
          "Tidepool works out how much memory a transcode needs, reserves that before it starts, and "
          "gives back what is idle. It runs one job by itself, or many as a service.",
      .flags = {{"--help", "Print the program's help"}, {"--version", "Print the version"}},
      .commands = all_commands(),
      .examples = {{"See what a transcode would take", "tidepool plan film.mkv film.mp4 --height 720"},
                   {"Run it within 1 GiB", "tidepool transcode film.mkv film.mp4 --height 720 --budget 1G"},
                   {"Start a service", "tidepool serve --media-root media --state-dir state"},
                   {"Have it transcode media/film.mkv", "tidepool submit film.mkv film.mp4 --wait"}},
      .exit_statuses = {{"0", "Done"},
                        {"1", "A job failed or was cancelled, or the service failed or was not reached"},
                        {"2", "Bad usage"},
                        {"3", "The job cannot fit the budget"}}};
  return program;
}

}  // namespace tidepool::cli
