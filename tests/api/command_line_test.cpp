#include "api/cli/command_line/command_line.h"

#include <set>

#include <gmock/gmock.h>

#include "api/cli/manual/manual.h"
#include "api/cli/options/flag_names.h"
#include "tests/support/service/scratch.h"

namespace tidepool::cli {
namespace {

using test::error_of;
using test::must;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Words = std::vector<std::string>;

Words words_of(std::string_view text) {
  std::istringstream stream{std::string{text}};
  return {std::istream_iterator<std::string>{stream}, {}};
}

Result<CommandLine> parse(std::string_view text) { return parse_command_line(words_of(text)); }

TEST(CommandLine, FlagsAndNamesComeInAnyOrder) {
  const CommandLine line = must(parse(
      "submit --height=720 plan --priority -5 [a,b] --label a=1 --wait --wait --label b= - -- --fit -x"));
  EXPECT_EQ(line.action, CliAction::submit);
  EXPECT_THAT(line.job.files, ElementsAre("plan", "[a,b]", "-", "--fit", "-x"));
  EXPECT_EQ(line.job.video.at("height"), "720");
  EXPECT_EQ(line.job.priority, "-5");
  EXPECT_THAT(line.job.labels, ElementsAre("a=1", "b="));
  EXPECT_TRUE(line.wait);
  EXPECT_FALSE(line.job.fit);
  EXPECT_EQ(must(parse("serve --input-hosts a --input-hosts b,c")).serve.values.at("input_hosts"), "a,b,c");
}

TEST(CommandLine, AnErrorGivesAdviceAndQuotesNoValue) {
  for (const auto& [text, advice] : std::vector<std::pair<std::string, std::string>>{
           {"", "--help"},
           {"transcod", "transcode"},
           {"convert", "--help"},
           {"--url=hush jobs", "--help"},
           {"serve --store hush --store hush", "--store"},
           {"plan --height 1 --height=hush", "--height"},
           {"plan a b --height", "--height N"},
           {"plan --fit=hush", "--fit"},
           {"plan --look hush", "--look"},
           {"plan --b_frames hush", "--b-frames"},
           {"plan -hush", " --"},
           {"submit --budget hush", "transcode"},
           {"jobs --token hush", "--token-file"},
           {"jobs --token hush", "TIDEPOOL_TOKEN"},
           {"serve --webhook-secret=hush", "--webhook-secret-file"},
           {"transcode -i hush out.mp4", "first"},
           {"-i hush out.mp4", "transcode IN OUT"},
           {"transcode a b --crf hush", "--quality"},
           {"transcode a b --duration=hush", "--end"},
           {"transcode a b -t hush", "--end"},
           {"transcode -ss hush a b", "--start"},
           {"batch a -vf hush", "--crop"},
           {"submit a b -c:v:0 hush", "--codec"},
           {"plan a b -b:v hush", "--bitrate-kbps"},
           {"plan a b -preset hush", "--speed"},
           {"plan a b -threads hush", "--threads"},
           {"plan a b -an", "--no-audio"},
           {"plan a b -y", "--overwrite"},
           {"probe a -show_streams", "--json"},
           {"probe a --crf hush", "probe --help"},
           {"plan --loudness-lufs 1 --audio-loudness-lufs hush", "twice"},
           {"top hush", "top"},
           {"cancel", "ID"},
           {"cancel a hush", "ID"},
       }) {
    const Error error = error_of(parse(text));
    EXPECT_EQ(error.code, "invalid_setting") << text;
    EXPECT_THAT(error.message, AllOf(HasSubstr(advice), Not(HasSubstr("hush"))));
  }
}

Result<Job> job_of(const std::string& arguments) {
  return job_from(must(parse("transcode in.mkv " + arguments)).job);
}

Output output_of(const std::string& arguments) { return must(job_of(arguments)).outputs.at(0); }

TEST(Flags, SetTheVideosFields) {
  EXPECT_EQ(output_of("a.mp4 --resolution 720p --max-frame-rate 25/2 --profile main --crop top=140,left=2 "
                      "--burn-subtitles 1")
                .video,
            (VideoSettings{.resolution = 720,
                           .max_frame_rate = 12.5,
                           .profile = Profile::main,
                           .crop = Crop{.left = 2, .top = 140},
                           .burn_subtitles = BurnedSubtitles{.track = 1}}));
  EXPECT_EQ(output_of("a.mp4 --height 720P --crop 1,2,3,4 --burn-subtitles ./1").video,
            (VideoSettings{
                .height = 720, .crop = Crop{1, 2, 3, 4}, .burn_subtitles = BurnedSubtitles{.file = "./1"}}));
  EXPECT_EQ(output_of(R"(a.mp4 --crop {"top":4} --burn-subtitles {"file":"a.srt"})").video,
            (VideoSettings{.crop = Crop{.top = 4}, .burn_subtitles = BurnedSubtitles{.file = "a.srt"}}));
  EXPECT_THAT(
      *output_of(
           R"(a.mp4 --overlay [a],b.png --overlays c,d.png,position=left,width=25%,margin=0,opacity=.5 --overlays [{"image":"e"}])")
           .video.overlays,
      ElementsAre(Overlay{"[a],b.png"}, Overlay{"c,d.png", OverlayPosition::left, 0.25, 0, 0.5},
                  Overlay{"e"}));
  EXPECT_THAT(
      output_of("a.m3u8 --resolutions 1080p:5000,720").renditions,
      ElementsAre(VideoSettings{.bitrate_kbps = 5000, .resolution = 1080}, VideoSettings{.resolution = 720}));
}

TEST(Flags, SetTheFieldsOfTheOtherTracks) {
  const Output output = output_of(
      "a.mkv --loudness-lufs -16 --audio-true-peak-dbtp -1.5 --subtitle-tracks 2,0 --metadata none");
  EXPECT_EQ(output, (Output{.path = "a.mkv",
                            .audio = {.loudness_lufs = -16, .true_peak_dbtp = -1.5},
                            .metadata = MetadataPolicy::none,
                            .subtitle_tracks = {{2, 0}}}));
}

TEST(Flags, CopyIfPossibleIsForEachTrackThatIsNotOtherwiseDecided) {
  using Choices = std::pair<std::optional<bool>, std::optional<bool>>;
  for (const auto& [arguments, expected] : std::vector<std::pair<std::string, Choices>>{
           {"a.mp4 --copy-if-possible", {true, true}},
           {"a.mp4 --copy-if-possible --no-audio", {true, {}}},
           {"a.mp4 --copy-if-possible --audio-codec copy", {true, {}}},
           {"a.mp4 --copy-if-possible --codec copy", {{}, true}},
           {"a.m4a --copy-if-possible", {{}, true}},
           {"a.mp4 --video-copy-if-possible", {true, {}}},
           {"a.mp4 --audio-copy-if-possible", {{}, true}},
       }) {
    const Output output = output_of(arguments);
    EXPECT_EQ(Choices(output.video.copy_if_possible, output.audio.copy_if_possible), expected) << arguments;
  }
}

TEST(Flags, ApplyToTheOutputsThatHaveAUseForThem) {
  using namespace std::chrono_literals;
  const Job job =
      must(job_of("a.mp4 a.jpg a.vtt a.srt --resolution 720 --speed fast --crop top=2 --loudness-lufs -16 "
                  "--at-seconds 1:05 --every-seconds 10 --columns 5 --rows 4 --subtitle-tracks 1"));
  const Crop crop{.top = 2};
  EXPECT_THAT(
      job.outputs,
      ElementsAre(
          Output{.path = "a.mp4",
                 .video = {.speed = Speed::fast, .resolution = 720, .crop = crop},
                 .audio = {.loudness_lufs = -16},
                 .subtitle_tracks = {{1}}},
          Output{.path = "a.jpg", .video = {.resolution = 720, .crop = crop}, .images = Images{.at = 65s}},
          Output{.path = "a.vtt",
                 .video = {.crop = crop},
                 .images = Images{.every = 10s, .columns = 5, .rows = 4}},
          Output{.path = "a.srt", .subtitle_tracks = {{1}}}));
  EXPECT_EQ(output_of("a.jpg b.mp4 --codec copy --width 320").video, VideoSettings{.width = 320});
  EXPECT_EQ(output_of("a.mp4 b.jpg --codec copy --width 320").video, VideoSettings{Codec::copy});
  EXPECT_EQ(output_of("a.flac b.mp4 --audio-codec aac --audio-bitrate-kbps 96"), Output{.path = "a.flac"});
  EXPECT_EQ(output_of("a.aac b.mp4 --audio-codec copy").audio.codec, AudioCodec::copy);
  EXPECT_EQ(output_of("a.vtt b.jpg --at-seconds 1 --every-seconds 2").images, Images{.every = 2s});
  EXPECT_EQ(output_of("a.vtt b.jpg --every-seconds 2"), Output{.path = "a.vtt"});
  // Validation must see a flag that no output has a use for.
  EXPECT_EQ(output_of("a.mp4 --at-seconds 1").images, Images{.at = 1s});
}

TEST(Flags, APresetIsSharedOutAsTheyAre) {
  const Job job = must(job_of("a.m3u8 a.mp4 a.jpg a.mp3 a.srt --preset hls-720p"));
  EXPECT_EQ(job.outputs.at(0).renditions.size(), 3U);
  EXPECT_EQ(job.outputs.at(1),
            (Output{.path = "a.mp4",
                    .video = {.codec = Codec::h264, .bitrate_kbps = 2800, .resolution = 720},
                    .audio = {.codec = AudioCodec::aac, .channels = 2}}));
  EXPECT_EQ(job.outputs.at(2), (Output{.path = "a.jpg", .video = {.resolution = 720}}));
  EXPECT_EQ(job.outputs.at(3), (Output{.path = "a.mp3", .audio = {.channels = 2}}));
  EXPECT_EQ(job.outputs.at(4), Output{.path = "a.srt"});
  // Validation must see a ladder that no output has a use for.
  EXPECT_EQ(output_of("a.mp4 --preset hls-720p").renditions.size(), 3U);
  EXPECT_THAT(output_of("a.m3u8 --preset hls-720p --codec copy").renditions, testing::IsEmpty());
}

TEST(Flags, AWrongValueNamesItsFlagAndWhatWasMeant) {
  for (const auto& [flags, words] : std::vector<std::pair<std::string, std::string>>{
           {"--codec h265", "--codec hevc"},
           {"--codec libx264", "--codec h264"},
           {"--codec hevc_nvenc", "--codec hevc --engine nvidia"},
           {"--audio-codec libopus", "--audio-codec opus"},
           {"--engine qsv", "--engine vpl"},
           {"--preset fast", "--speed fast"},
           {"--preset 720p", "--resolution 720p"},
           {"--bitrate-kbps 2.5M", "--bitrate-kbps 2500"},
           {"--resolution 1280x720", "--width 1280 --height 720"},
           {"--crop 1920:800:0:140", "^--crop "},
           {"--crop top=-1", "^--crop: top "},
           {"--crop up=1", "^--crop: .*left"},
           {"--overlay a.png,position=north", "^--overlay: position .*top-left"},
           {"--overlay a.png,width=1,width=1", "^--overlay "},
           {"--burn-subtitles 1.5", "^--burn-subtitles: track "},
           {"--loudness-lufs loud", "^--loudness-lufs "},
           {"--metadata title=a", "^--metadata .*none"},
           {"--columns many", "^--columns "},
           {"--subtitle-tracks en", "^--subtitle-tracks "},
           {"--subtitle-tracks 0 --no-subtitles", "--no-subtitles"},
           {"--renditions 360 --resolutions 360", "--renditions"},
       }) {
    EXPECT_THAT(error_of(job_of("a.mp4 " + flags)).message, ContainsRegex(words));
  }
}

TEST(Flags, AnErrorOfTheJobNamesTheFlagAndKeepsItsField) {
  for (const auto& [arguments, words] : std::vector<std::pair<std::string, std::string>>{
           {"a.mp4 --max-frame-rate 0", "^--max-frame-rate "},
           {"a.mp4 --height 99999", "^--height must"},
           {"a.mp4 --quality 20 --bitrate-kbps 900", "--quality or --bitrate-kbps"},
           {"a.mp4 --audio-bitrate-kbps 1", "^--audio-bitrate-kbps "},
           {"a.mp4 --overlay a.png,width=2", "^--overlay: "},
           {"a.mp4 --start 2 --end 1", "^--end: "},
           {"a.m3u8 --resolutions 1", "^--resolutions: "},
           {"bit_depth's.b_frames", "'bit_depth's.b_frames'"},
       }) {
    const Error error = error_of(validate(must(job_of(arguments))));
    const Error reworded = in_flag_terms(error, must(parse("transcode in.mkv " + arguments)).job);
    EXPECT_THAT(reworded.message, ContainsRegex(words));
    EXPECT_EQ(reworded.field, error.field);
  }
  const Error misfit =
      fail(errc::budget_too_small, "x264 lookahead 25; it fits with threads 1 and async_depth 2").value();
  EXPECT_EQ(in_flag_terms(misfit, {}).message,
            "x264 lookahead 25; it fits with --threads 1 and --async-depth 2");
  const Error of_file = fail(errc::invalid_job, "b_frames is wrong", "/outputs/0/video/b_frames").value();
  EXPECT_EQ(in_flag_terms(of_file, {.job_file = "job.json"}).message, of_file.message);
}

TEST(CommandLine, HelpIsAskedForInSeveralWays) {
  for (const char* text : {"cancel --help", "cancel -h", "help cancel", "cancel a --help --nonsense"}) {
    const CommandLine line = must(parse(text));
    EXPECT_EQ(line.action, CliAction::help) << text;
    EXPECT_EQ(line.topic->name, "cancel");
  }
  EXPECT_EQ(must(parse("--help")).topic, nullptr);
  EXPECT_EQ(must(parse("--version")).action, CliAction::version);
}

/// Checks that the help fits 80 columns and that its examples parse. Returns the examples' actions.
std::vector<CliAction> check_help(const std::string& help) {
  std::vector<CliAction> shown;
  std::istringstream lines{help};
  for (std::string text; std::getline(lines, text);) {
    EXPECT_LE(text.size(), 80U) << text;
    if (text.starts_with("  tidepool ")) {
      const CommandLine line = must(parse(text.substr(11)));
      const bool names_a_job =
          !line.job.files.empty() && line.action != CliAction::batch && line.action != CliAction::probe;
      EXPECT_TRUE(!names_a_job || validate(must(job_from(line.job)))) << text;
      EXPECT_TRUE(limits_from(line.budget)) << text;
      shown.push_back(line.action);
    }
  }
  EXPECT_THAT(shown, Not(testing::IsEmpty())) << help;
  return shown;
}

TEST(Help, FitsEightyColumnsAndHasExamplesThatParse) {
  check_help(help_for(the_program(), 80));
  for (const Subcommand& command : the_program().commands) {
    EXPECT_THAT(check_help(help_for(command, 80)), testing::Each(command.action));
  }
}

TEST(Help, TheDocsNameEachFlagAndNoOther) {
  const std::string page = test::contents_of(TIDEPOOL_CONFIGS "/../docs/reference/cli.md");
  std::set<std::string> known{"--version"};
  for (const Subcommand& command : the_program().commands) {
    std::set<std::string> names;
    for (const Flag* flag : command.all_flags()) {
      EXPECT_TRUE(names.insert(flag->name).second) << flag->name;
      EXPECT_TRUE(flag->alias.empty() || names.insert(flag->alias).second) << flag->alias;
      if (command.action != CliAction::serve) {
        EXPECT_THAT(page, ContainsRegex('`' + flag->name + "[` ]"));
      }
    }
    known.merge(names);
  }
  for (std::size_t at = page.find("`--"); at != std::string::npos; at = page.find("`--", at + 1)) {
    const std::string name = page.substr(at + 1, page.find_first_of("` ", at + 1) - at - 1);
    EXPECT_TRUE(name == "--" || known.contains(name)) << name;
  }
}

}  // namespace
}  // namespace tidepool::cli
