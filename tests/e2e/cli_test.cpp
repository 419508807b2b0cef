#include <csignal>

#include "tests/e2e/harness.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class Program : public EndToEnd {};

TEST_F(Program, TranscodesEveryFrameAndTheAudio) {
  const Exit exit = tidepool({"transcode", "clip.mkv", "new/out.mp4", "--height", "120", "--json"});
  ASSERT_EQ(exit.status, 0) << exit.err;
  EXPECT_EQ(probe("new/out.mp4", "codec_name,width,height,nb_read_frames"), "h264,160,120,50");
  EXPECT_EQ(probe("new/out.mp4", "codec_name", "a"), "aac");
  const Json job = json_of(exit);
  EXPECT_EQ(text_at(job, "/state"), "succeeded");
  EXPECT_EQ(number_at(job, "/outputs/0/size_bytes"), std::filesystem::file_size(media / "new/out.mp4"));
  EXPECT_GT(number_at(job, "/memory/host/peak_bytes"), 0U);
}

TEST_F(Program, TrimsOneInputIntoTwoOutputs) {
  const Words job{"clip.mkv", "a.mp4", "b.webm", "--start", "0.5", "--end", "0:01.5", "--speed", "ultrafast"};
  EXPECT_THAT(tidepool(Words{"plan"} + job).out,
              HasSubstr("output  a.mp4: h264 320x240, aac in 1 channel\n"
                        "output  b.webm: vp9 320x240, opus in 1 channel\n"));
  const Exit exit = tidepool(Words{"transcode"} + job);
  ASSERT_EQ(exit.status, 0) << exit.err;
  EXPECT_THAT(exit.out, testing::ContainsRegex("^a.mp4: 25 frames, .*\nb.webm: 25 frames, "));
  EXPECT_EQ(probe("a.mp4", "codec_name,nb_read_frames"), "h264,25");
  EXPECT_EQ(probe("b.webm", "codec_name,nb_read_frames"), "vp9,25");
  EXPECT_NEAR(std::stod(probe("a.mp4", "duration", "a")), 1, 0.05);
  EXPECT_EQ(probe("b.webm", "codec_name", "a"), "opus");
}

TEST_F(Program, AWildcardOverwritesNoOriginalInAnyCommand) {
  media.write("b.mkv", "original");
  media.write("c.mkv", "original");
  const Service service{media.path(), state.path()};
  for (const Words& command :
       {Words{"transcode"}, Words{"plan"}, Words{"submit", "--wait", "--url", service.url()}}) {
    const auto suggests_a_loop =
        testing::AllOf(HasSubstr("; do tidepool " + command[0]), testing::Not(HasSubstr("overwrite")));
    const Exit three = tidepool(command + Words{"clip.mkv", "b.mkv", "c.mkv", "--overwrite"});
    EXPECT_EQ(three.status, 2);
    EXPECT_THAT(three.err, suggests_a_loop);
    if (command[0] != "plan") {
      const Exit two = tidepool(command + Words{"clip.mkv", "b.mkv", "--json"});
      EXPECT_EQ(text_at(json_of(two), "/error/code"), "output_exists");
      EXPECT_THAT(text_at(json_of(two), "/error/message") + two.err, suggests_a_loop);
    }
  }
  EXPECT_TRUE(contents_of(media / "b.mkv") == "original" && contents_of(media / "c.mkv") == "original");
}

TEST_F(Program, ATruncatedInputFailsUnlessThatIsAllowed) {
  ASSERT_EQ(run({"ffmpeg", "-i", "clip.mkv", "-c", "copy", "-movflags", "faststart", "cut.mp4"}).status, 0);
  std::filesystem::resize_file(media / "cut.mp4", std::filesystem::file_size(media / "cut.mp4") / 3);
  const Words job{"transcode", "cut.mp4", "out/a.mp4", "--json"};
  const Exit refused = tidepool(job);
  EXPECT_EQ(refused.status, 1);
  EXPECT_EQ(text_at(json_of(refused), "/error/code"), "input_truncated");
  EXPECT_THAT(refused.err,
              testing::AllOf(HasSubstr("--allow-truncated"), testing::Not(HasSubstr("allow_truncated"))));
  EXPECT_THAT(files_in("out"), IsEmpty());

  const Exit allowed = tidepool(job + Words{"--allow-truncated"});
  ASSERT_EQ(allowed.status, 0) << allowed.err;
  EXPECT_THAT(std::stoi(probe("out/a.mp4", "nb_read_frames")),
              testing::AllOf(testing::Gt(5), testing::Lt(25)));
}

TEST_F(Program, SizesCropsAndLimitsTheFrameRateQuietly) {
  const Words job{"clip.mkv",         "a.mp4", "--crop",  "left=40,right=40", "--resolution", "120p",
                  "--max-frame-rate", "25/2",  "--speed", "ultrafast"};
  EXPECT_THAT(tidepool(Words{"plan"} + job).out, HasSubstr("a.mp4: h264 120x120 at up to 12.5 fps"));
  const Exit exit = tidepool(Words{"transcode", "--quiet"} + job);
  EXPECT_EQ(exit.status, 0);
  EXPECT_EQ(exit.out + exit.err, "");
  EXPECT_EQ(probe("a.mp4", "width,height,nb_read_frames"), "120,120,25");

  const Exit refused =
      tidepool({"transcode", "clip.mkv", "b.mp4", "--crop", "0,200,0,200", "--quiet", "--json"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("--crop"));
  EXPECT_THAT(text_at(json_of(refused), "/error/field"), testing::StartsWith("/outputs/0/video/crop"));
}

TEST_F(Program, ProbeDescribesAFileAsAPlanDoes) {
  const Exit exit = tidepool({"probe", "clip.mkv", "--json"});
  ASSERT_EQ(exit.status, 0) << exit.err;
  EXPECT_EQ(number_at(json_of(exit), "/video/width"), 320U);
  EXPECT_EQ(json_of(exit), json_of(tidepool({"plan", "clip.mkv", "a.mp4", "--json"})).at("input"));
  EXPECT_THAT(tidepool({"probe", "clip.mkv"}).out,
              testing::ContainsRegex("video +h264 320x240 .*25 fps\naudio 0 +aac"));

  media.write("notes.mp4", "These are not the frames you are looking for.\n");
  for (const auto& [input, code] :
       {std::pair{"none.mkv", "input_not_found"}, std::pair{"notes.mp4", "input_not_media"}}) {
    const Exit refused = tidepool({"probe", input, "--json"});
    EXPECT_EQ(refused.status, 1);
    EXPECT_EQ(text_at(json_of(refused), "/error/code"), code);
  }
  EXPECT_EQ(tidepool({"probe"}).status, 2);
  EXPECT_EQ(tidepool({"probe", "clip.mkv", "notes.mp4"}).status, 2);
}

TEST_F(Program, ProbeAndBatchReadOnlyAUrlThatIsAllowed) {
  Process server{{"python3", "-u", "-m", "http.server", "--bind", "127.0.0.1", "0"}, media.path()};
  ASSERT_TRUE(server.prints("...\n")) << server.err();
  const std::string host =
      "127.0.0.1:" + std::to_string(std::stoi(server.out().substr(server.out().find("port ") + 5)));
  const std::string url = "http://" + host + "/clip.mkv?hush";
  const Words allowed{"env", "TIDEPOOL_INPUT_HOSTS=" + host, TIDEPOOL_PROGRAM};
  EXPECT_EQ(text_at(json_of(tidepool({"probe", url, "--json"})), "/error/code"), "remote_not_allowed");
  EXPECT_EQ(text_at(json_of(run(allowed + Words{"probe", url, "--json"})), "/video/codec"), "h264");

  const Words batch{"batch", url, "--output-dir", "out", "--format", "m4a", "--json"};
  EXPECT_EQ(text_at(json_of(tidepool(batch)), "/files/0/error/code"), "remote_not_allowed");
  const Exit exit = run(allowed + batch);
  ASSERT_EQ(exit.status, 0) << exit.err;
  EXPECT_THAT(exit.out + exit.err, testing::Not(HasSubstr("hush")));
  EXPECT_EQ(probe("out/clip.m4a", "codec_name", "a"), "aac");
}

TEST_F(Program, LetsNoCodecLibraryPrint) {
  for (const std::string codec : {"h264", "hevc", "av1", "vp9"}) {
    const Exit exit = run({"env", "-u", "SVT_LOG", TIDEPOOL_PROGRAM, "transcode", "clip.mkv", codec + ".mp4",
                           "--codec", codec, "--speed", "ultrafast", "--json"});
    EXPECT_EQ(exit.status, 0) << codec;
    EXPECT_EQ(exit.err, "") << codec;
  }
}

TEST_F(Program, TakesAJobFile) {
  media.write("job.json", job_json("clip.mkv", "out.mkv", R"("codec": "hevc")"));
  const Exit exit = tidepool({"transcode", "--job", "job.json", "--speed", "ultrafast"});
  ASSERT_EQ(exit.status, 0) << exit.err;
  EXPECT_THAT(exit.out, HasSubstr("out.mkv: 50 frames"));
  EXPECT_EQ(probe("out.mkv", "codec_name,nb_read_frames"), "hevc,50");
}

TEST_F(Program, AnyFileNameWorksAndPrintsAsValidJson) {
  const std::string name = "caf\xE9 \"a\" ! 100%";
  std::filesystem::rename(media / "clip.mkv", media / name);
  const Exit exit = tidepool({"transcode", name, name + ".MP4", "--json"});
  ASSERT_EQ(exit.status, 0) << exit.err;
  EXPECT_EQ(probe(name + ".MP4", "nb_read_frames"), "50");
  EXPECT_EQ(text_at(json_of(exit), "/request/input"), "caf\uFFFD \"a\" ! 100%");
}

TEST_F(Program, APlaylistOfAnyNameIsPublished) {
  const std::string name = "-caf\xE9 \"a\"\n100%.m3u8";
  const Exit exit = tidepool({"transcode", "--json", "clip.mkv", "--", name});
  ASSERT_EQ(exit.status, 0) << exit.err;
  EXPECT_EQ(text_at(json_of(exit), "/outputs/0/path"), "-caf\uFFFD \"a\"\n100%.m3u8");
  EXPECT_EQ(number_at(json_of(exit), "/outputs/0/frames"), 50U);
  EXPECT_THAT(contents_of(media / name),
              testing::ContainsRegex("RESOLUTION=320x240.*\n-caf___a__100_-[0-9a-f]{8}/video0.m3u8\n"));
}

TEST_F(Program, NamesAfterTwoDashesOrLikeCommandsAreFiles) {
  const auto files = [&](const Words& arguments) {
    const Json job = json_of(tidepool(Words{"transcode", "--json"} + arguments)).at("request");
    Words names{text_at(job, "/input")};
    for (const Json& output : job.at("outputs").as_array()) {
      names.push_back(text_at(output, "/path"));
    }
    return names;
  };
  EXPECT_EQ(files({"--", "-a", "--fit.mp4"}), (Words{"-a", "--fit.mp4"}));
  EXPECT_EQ(files({"a", "b.mp4", "--fit", "c\n'.mp4", "--", "-d.mp4"}),
            (Words{"a", "b.mp4", "c\n'.mp4", "-d.mp4"}));
  EXPECT_EQ(files({"plan", "[a,b] c.mp4"}), (Words{"plan", "[a,b] c.mp4"}));
}

TEST_F(Program, TheAudioHlsAndTrimFlagsReachTheJob) {
  const auto request = [&](const Words& flags) {
    return json_of(tidepool(Words{"transcode", "none.mkv", "a.m3u8", "--json"} + flags)).at("request");
  };
  const Json job = request({"--audio-codec", "aac", "--audio-tracks", "0,2", "--audio-channels", "2",
                            "--audio-bitrate-kbps", "96", "--no-subtitles", "--renditions", "720p:2800,360",
                            "--segment-seconds", "4", "--start", "1:02.5", "--end", "70", "--allow-truncated",
                            "--allow-damaged"});
  EXPECT_EQ(wire::print(job.at("outputs")),
            R"([{"path":"a.m3u8","video":{},"audio":{"codec":"aac","tracks":[0,2],"channels":2,)"
            R"("bitrate_kbps":96},"subtitles":false,"renditions":[{"height":720,"bitrate_kbps":2800},)"
            R"({"height":360}],"segment_seconds":4,"overwrite":false}])");
  EXPECT_EQ(wire::print(job.at("trim")), R"({"start_seconds":62.5,"end_seconds":70})");
  EXPECT_EQ(text_at(job, "/allow_truncated"), "true");
  EXPECT_EQ(text_at(job, "/allow_damaged"), "true");
  EXPECT_EQ(text_at(request({"--no-audio"}), "/outputs/0/audio/codec"), "none");
}

TEST_F(Program, ListsAndUsesThePresetsOfAFolder) {
  media.write("mine/tiny.json", R"({"description": "Very small", "video": {"height": 60}})");
  media.write("mine/zany.json", R"({"description": "Two\nlines"})");
  EXPECT_THAT(tidepool({"presets", "--presets-dir", "mine"}).out,
              testing::AllOf(HasSubstr("\nhls-1080p     H.264 at 1080p"),
                             testing::EndsWith("\nzany          Two?lines\n")));
  EXPECT_EQ(
      text_at(json_of(tidepool({"presets", "--presets-dir", "mine", "--json"})), "/presets/3/description"),
      "Very small");
  const Exit exit = tidepool({"transcode", "clip.mkv", "a.mp4", "--presets-dir", "mine", "--preset", "tiny"});
  ASSERT_EQ(exit.status, 0) << exit.err;
  EXPECT_EQ(probe("a.mp4", "width,height,nb_read_frames"), "80,60,50");
}

TEST_F(Program, ReplacesAFileOnlyWhenToldTo) {
  media.write("out.mp4", "precious");
  EXPECT_EQ(tidepool({"transcode", "clip.mkv", "out.mp4"}).status, 1);
  EXPECT_EQ(contents_of(media / "out.mp4"), "precious");
  EXPECT_EQ(tidepool({"transcode", "clip.mkv", "out.mp4", "--overwrite"}).status, 0);
  EXPECT_EQ(probe("out.mp4", "nb_read_frames"), "50");
}

TEST_F(Program, APlanAddsUpAndWritesNothing) {
  const Words plan{"plan", "clip.mkv", "out/a.mp4", "--engine", "software", "--lookahead"};
  const Json shallow = json_of(tidepool(plan + Words{"10", "--json"}));
  std::uint64_t sum = 0;
  for (const Json& term : shallow.at_pointer("/memory/host/terms").as_array()) {
    sum += number_at(term, "/bytes");
  }
  EXPECT_EQ(number_at(shallow, "/memory/host/planned_bytes"), sum);
  EXPECT_GT(number_at(json_of(tidepool(plan + Words{"60", "--json"})), "/memory/host/planned_bytes"), sum);
  EXPECT_EQ(text_at(shallow, "/fits"), "true");
  EXPECT_THAT(tidepool(plan + Words{"60"}).out, testing::ContainsRegex("leanx264enc +[^\n]* MiB\n"));
  EXPECT_THAT(files_in("."), testing::ElementsAre("clip.mkv"));
}

TEST_F(Program, TheExitStatusTellsFailuresApart) {
  media.write("notes.mp4", "These are not the frames you are looking for.\n");
  struct Case {
    Words arguments;
    int status;
    std::string code;
  };
  for (const char* command : {"transcode", "plan"}) {
    for (const Case& wrong : std::vector<Case>{
             {{"none.mkv", "out/a.mp4"}, 1, "input_not_found"},
             {{"notes.mp4", "out/a.mp4"}, 1, "input_not_media"},
             {{"clip.mkv"}, 2, "invalid_setting"},
             {{"clip.mkv", "out/a.mp4", "--preset", "none"}, 2, "unknown_preset"},
             {{"clip.mkv", "out/a.txt"}, 2, "invalid_job"},
             {{"clip.mkv", "out/a.mp4", "--budget", "plenty"}, 2, "invalid_setting"},
             {{"clip.mkv", "out/a.mp4", "--budget", "1MiB"}, 3, "budget_too_small"},
         }) {
      const Exit exit = tidepool(Words{command, "--json"} + wrong.arguments);
      EXPECT_EQ(exit.status, wrong.status) << exit.err;
      EXPECT_EQ(text_at(json_of(exit), "/error/code"), wrong.code);
      EXPECT_THAT(exit.err, HasSubstr(wrong.code));
    }
  }
  EXPECT_THAT(files_in("out"), IsEmpty());
}

TEST_F(Program, TheGpuFlagsReachTheJob) {
  const auto request = [&](const Words& flags) {
    return json_of(tidepool(Words{"transcode", "--json"} + flags + Words{"none.mkv", "a.mp4"})).at("request");
  };
  const std::string low_power = "/outputs/0/video/low_power";
  EXPECT_EQ(text_at(request({}), low_power), "absent");
  EXPECT_EQ(text_at(request({"--low-power"}), low_power), "true");
  EXPECT_EQ(text_at(request({"--no-low-power"}), low_power), "false");
  EXPECT_EQ(text_at(request({"--no-low-power", "--low-power"}), low_power), "true");
  EXPECT_EQ(text_at(request({"--driver-tone-mapping"}), "/outputs/0/video/driver_tone_mapping"), "true");
  EXPECT_EQ(tidepool({"plan", "clip.mkv", "a.mp4", "--low-power=perhaps"}).status, 2);

  const Json job = request({"--device", "gpu7", "--rate-control", "vbr", "--max-bitrate-kbps", "900"});
  EXPECT_EQ(text_at(job, "/device"), "gpu7");
  EXPECT_EQ(text_at(job, "/outputs/0/video/rate_control"), "vbr");
  EXPECT_EQ(number_at(job, "/outputs/0/video/max_bitrate_kbps"), 900U);
}

TEST_F(Program, BadUsageIsStatusTwo) {
  const Words serve{"serve", "--media-root", ".", "--state-dir", state.path()};
  for (const Words& arguments :
       {Words{}, Words{"convert"}, Words{"transcode", "a", "b.mp4", "--crf", "1"}, Words{"serve"},
        serve + Words{"--listen", "0.0.0.0:0"}, serve + Words{"--max-jobs", "0"},
        serve + Words{"--store", "db"}, serve + Words{"--presets-dir", "none"}}) {
    const Exit exit = tidepool(arguments);
    EXPECT_EQ(exit.status, 2) << exit.err;
    EXPECT_THAT(exit.out, IsEmpty());
  }
  EXPECT_THAT(tidepool({"transcode", "--help"}).out, HasSubstr("--keyframe-interval"));
}

TEST_F(Program, AnInterruptCancelsAndLeavesNothing) {
  add_long_clip();
  std::filesystem::create_directory(media / "out");
  media.write("job.json", job_json("long.mkv", "out/a.mp4", slow_video));
  Process process{{TIDEPOOL_PROGRAM, "transcode", "--job", "job.json", "--json"}, media.path()};
  ASSERT_TRUE(eventually([&] { return process.writes_in(media / "out") || !process.running(); }));
  process.signal(SIGINT);
  const Exit exit = process.wait();
  EXPECT_EQ(exit.status, 1);
  EXPECT_EQ(text_at(json_of(exit), "/state"), "cancelled");
  EXPECT_THAT(files_in("out"), IsEmpty());
}

TEST_F(Program, ACrashIsOneLineAndLeavesNothing) {
  add_long_clip();
  std::filesystem::create_directory(media / "out");
  media.write("job.json", job_json("long.mkv", "out/a.mp4", slow_video));
  const auto crash = [&](int signal, const Words& flags) {
    Process process{Words{TIDEPOOL_PROGRAM, "transcode", "--job", "job.json"} + flags, media.path()};
    EXPECT_TRUE(eventually([&] { return process.writes_in(media / "out") || !process.running(); }));
    process.signal(signal);
    Exit exit = process.wait();
    EXPECT_EQ(exit.status, 1);
    EXPECT_THAT(files_in("out"), IsEmpty());
    return exit;
  };
  const Exit plain = crash(SIGSEGV, {});
  EXPECT_THAT(plain.err,
              testing::ContainsRegex("(^|\n)tidepool: [^\n]*SIGSEGV[^\n]* \\[worker_crashed\\]\n$"));
  EXPECT_THAT(plain.out, IsEmpty());

  const Json job = json_of(crash(SIGABRT, {"--json"}));
  EXPECT_EQ(text_at(job, "/state"), "failed");
  EXPECT_EQ(text_at(job, "/error/code"), "worker_crashed");
  EXPECT_THAT(text_at(job, "/error/message"), HasSubstr("SIGABRT"));
  EXPECT_EQ(text_at(job, "/effective/engine"), "software");
}

TEST_F(Program, ACrashWhilePlanningIsAnErrorObject) {
  // GStreamer waits for its plugin scanner, so the plan is certain to be under way when the signal comes.
  const std::filesystem::path scanner = state.write("scanner", "#!/bin/sh\nkill -BUS $PPID\n");
  std::filesystem::permissions(scanner, std::filesystem::perms::owner_all);
  const Exit exit = run({"env", "GST_REGISTRY_1_0=" + (state / "registry").native(),
                         "GST_PLUGIN_SCANNER_1_0=" + scanner.native(), TIDEPOOL_PROGRAM, "plan", "clip.mkv",
                         "a.mp4", "--json"});
  EXPECT_EQ(exit.status, 1);
  EXPECT_EQ(text_at(json_of(exit), "/error/code"), "worker_crashed");
  EXPECT_THAT(exit.err, HasSubstr("SIGBUS"));
}

TEST_F(Program, HavingNoGpuIsNoFailure) {
  if (std::filesystem::exists("/dev/dri")) {
    GTEST_SKIP() << "this machine has a GPU";
  }
  const Exit exit = tidepool({"devices"});
  EXPECT_EQ(exit.status, 0);
  EXPECT_THAT(exit.out, HasSubstr("No GPU was found"));
  EXPECT_EQ(text_at(json_of(tidepool({"devices", "--json"})), "/devices"), "[]");
}

TEST_F(Program, TheDemoTranscodesItsSampleOrAFile) {
  const std::string path =
      std::filesystem::path{TIDEPOOL_PROGRAM}.parent_path().native() + ':' + std::getenv("PATH");
  const Words demo{"env", "PATH=" + path, source_root / "tests/support/demo", "a demo"};
  const std::string result = media / "a demo/media/out/result.mp4";
  for (const auto& [command, frames] : {std::pair{demo, "150"}, std::pair{demo + Words{"clip.mkv"}, "50"}}) {
    const Exit exit = run(command);
    ASSERT_EQ(exit.status, 0) << exit.err;
    EXPECT_THAT(exit.out, HasSubstr(result));
    EXPECT_EQ(probe(result, "nb_read_frames"), frames);
  }
}

}  // namespace
}  // namespace tidepool::test
