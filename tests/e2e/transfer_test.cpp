// `tidepool submit --upload --download`. Every command is given the address of a server that its test
// started.
#include <csignal>

#include "tests/e2e/harness.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

/// The client works in `media`, and the service has a root of its own.
class Transfers : public EndToEnd {
 protected:
  void start(const Words& variables = {}) {
    service.emplace(root.path(), state.path(), Words{}, Words{"env"} + variables);
  }

  [[nodiscard]] Words command(const Words& arguments, const std::string& url = {}) const {
    return Words{"env",
                 "-u",
                 "TIDEPOOL_TOKEN",
                 "-u",
                 "TIDEPOOL_TOKEN_FILE",
                 TIDEPOOL_PROGRAM,
                 "submit",
                 "--url",
                 url.empty() ? service->url() : url} +
           arguments;
  }
  [[nodiscard]] Exit submit(const Words& arguments, const std::string& url = {}) const {
    return run(command(arguments + Words{"--speed", "ultrafast"}, url));
  }

  /// The names of the files anywhere in the service's root.
  [[nodiscard]] Words files_on_service() const {
    Words names;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{root.path()}) {
      if (!entry.is_directory()) {
        names.push_back(entry.path().filename());
      }
    }
    return names;
  }

  const Words both_ways{"--upload", "--download"};
  ScratchFolder root;
  std::optional<Service> service;
};

TEST_F(Transfers, SendsTheInputFetchesFilesAndPackagesAndTidiesUp) {
  start();
  const std::string input = ".caf\xE9 #1?.mkv";
  fs::rename(media / "clip.mkv", media / input);
  const Exit exit =
      submit(both_ways + Words{input, "new/a b%.mp4", media / "hls/a.m3u8", "--resolutions", "240p,120p"});
  ASSERT_EQ(exit.status, 0) << exit.err;
  EXPECT_THAT(exit.out, AllOf(HasSubstr("\nnew/a b%.mp4: 50 frames"), Not(HasSubstr("submit-"))));
  EXPECT_EQ(probe("new/a b%.mp4", "nb_read_frames"), "50");
  EXPECT_EQ(probe("hls/a.m3u8", "nb_read_frames"), "50");
  EXPECT_THAT(files_in("."), UnorderedElementsAre(input, "new", "hls"));
  EXPECT_EQ(exit.err, "");
  EXPECT_TRUE(fs::is_empty(root.path()));
}

TEST_F(Transfers, FetchesASeriesAStoryboardAndSegmentsThatTwoManifestsShare) {
  start();
  media.write("job.json", R"({"input": "clip.mkv", "outputs": [
      {"path": "web/hls/a.m3u8"}, {"path": "web/dash/a.mpd"},
      {"path": "stills/a.jpg", "images": {"every_seconds": 1}},
      {"path": "board/a.vtt", "images": {"every_seconds": 1, "columns": 2, "rows": 1}}]})");
  const Exit exit = submit(both_ways + Words{"--job", "job.json", "--json"});
  ASSERT_EQ(exit.status, 0) << exit.err;
  const Json outputs = json_of(exit).at_pointer("/download/outputs");
  EXPECT_THAT(files_in("stills"), UnorderedElementsAre("a-0001.jpg", "a-0002.jpg"));
  EXPECT_EQ(text_at(outputs, "/2/pattern"), "stills/a-%04d.jpg");
  const fs::path segments = text_at(outputs, "/0/folder");
  EXPECT_EQ(text_at(outputs, "/1/folder"), segments);
  EXPECT_THAT(contents_of(media / "web/dash/a.mpd"),
              HasSubstr("../hls/" + segments.filename().native() + '/'));
  EXPECT_EQ(probe("web/hls/a.m3u8", "nb_read_frames"), "50");
  const fs::path sheets = text_at(outputs, "/3/folder");
  ASSERT_EQ(files_in(sheets).size(), 1U);
  EXPECT_THAT(contents_of(media / "board/a.vtt"),
              HasSubstr((sheets.filename() / files_in(sheets).front()).native()));
  EXPECT_TRUE(fs::is_empty(root.path()));

  ASSERT_EQ(run(command(both_ways + Words{"clip.mkv", "stills/a.jpg", "--every-seconds", "5", "--overwrite"}))
                .status,
            0);
  EXPECT_THAT(files_in("stills"), UnorderedElementsAre("a-0001.jpg"));
}

TEST_F(Transfers, EachDirectionWorksAloneAndOnlyItsOwnFilesAreDeleted) {
  start();
  ASSERT_EQ(run({"ffmpeg", "-i", "clip.mkv", "-frames:v", "1", "logo.png"}).status, 0);
  media.write("words.srt", "1\n00:00:00,000 --> 00:00:01,000\nHello\n");
  const Exit sent = submit({"clip.mkv", "there.mp4", "--upload", "--wait"});
  ASSERT_EQ(sent.status, 0) << sent.err;
  EXPECT_THAT(files_on_service(), UnorderedElementsAre("there.mp4"));

  const Exit fetched = submit({"there.mp4", "here.mkv", "--download", "--json"});
  ASSERT_EQ(fetched.status, 0) << fetched.err;
  EXPECT_EQ(text_at(json_of(fetched), "/download/outputs/0/path"), "here.mkv");
  EXPECT_EQ(probe("here.mkv", "nb_read_frames"), "50");
  EXPECT_THAT(files_on_service(), UnorderedElementsAre("there.mp4"));

  const Exit kept = submit(
      both_ways + Words{"clip.mkv", "b.mp4", "--keep-files", "--json", "--overlay", "logo.png,width=10%",
                        "--overlay", "logo.png,width=10%,position=left", "--burn-subtitles", "words.srt"});
  ASSERT_EQ(kept.status, 0) << kept.err;
  EXPECT_THAT(files_on_service(),
              UnorderedElementsAre("there.mp4", "clip.mkv", "logo.png", "words.srt", "b.mp4"));
  EXPECT_TRUE(contents_of(root / text_at(json_of(kept), "/request/outputs/0/video/overlays/1/image")) ==
              contents_of(media / "logo.png"));
}

TEST_F(Transfers, AFailureReplacesNothingAndLeavesNothing) {
  start({"TIDEPOOL_MAX_UPLOAD=1MiB"});
  media.write("taken.mp4", "precious");
  media.write("notes.mkv", "These are not the frames you are looking for.\n");
  fs::resize_file(media.write("large.mkv", ""), mib(64).count());
  for (const auto& [arguments, code] : std::vector<std::pair<Words, std::string>>{
           {{"clip.mkv", "taken.mp4"}, "output_exists"},
           {{"clip.mkv", "./clip.mkv", "--overwrite"}, "invalid_job"},
           {{"clip.mkv", "taken.mp4/a.mp4"}, "output_unwritable"},
           {{"none.mkv", "a.mp4"}, "input_not_found"},
           {{"clip.mkv", "a.mp4", "--overlay", "none.png"}, "input_not_found"},
           {{"notes.mkv", "a.mp4"}, "input_not_media"},
           {{"large.mkv", "a.mp4"}, "upload_too_large"},
       }) {
    const Exit exit = submit(both_ways + arguments + Words{"--json"});
    EXPECT_NE(exit.status, 0);
    EXPECT_EQ(text_at(json_of(exit), "/error/code"), code) << exit.err;
    EXPECT_THAT(exit.err, Not(HasSubstr("submit-")));
    EXPECT_TRUE(fs::is_empty(root.path())) << code;
  }
  EXPECT_THAT(files_in("."), UnorderedElementsAre("clip.mkv", "taken.mp4", "notes.mkv", "large.mkv"));
  EXPECT_EQ(contents_of(media / "taken.mp4"), "precious");
  EXPECT_EQ(submit(both_ways + Words{"clip.mkv", "taken.mp4", "--overwrite"}).status, 0);
  EXPECT_EQ(probe("taken.mp4", "nb_read_frames"), "50");
}

TEST_F(Transfers, TheSameKeyGivesTheSameJob) {
  start();
  const Words job{"clip.mkv", "a.mp4", "--upload", "--idempotency-key", "once", "--json"};
  const Exit first = submit(job);
  ASSERT_EQ(first.status, 0) << first.err;
  const Exit second = submit(job + Words{"--wait"});
  ASSERT_EQ(second.status, 0) << second.err;
  EXPECT_EQ(text_at(json_of(second), "/id"), text_at(json_of(first), "/id"));
  EXPECT_THAT(files_on_service(), UnorderedElementsAre("a.mp4"));
}

TEST_F(Transfers, RepeatingAFinishedCommandLeavesNothingOnTheService) {
  start();
  const Words job =
      both_ways + Words{"clip.mkv", "a.mp4", "--overwrite", "--idempotency-key", "once", "--json"};
  ASSERT_EQ(submit(job).status, 0);
  const Exit again = submit(job);
  EXPECT_EQ(again.status, 1);
  EXPECT_EQ(text_at(json_of(again), "/download/error/code"), "file_not_found");
  EXPECT_THAT(again.err, HasSubstr("--idempotency-key"));
  EXPECT_TRUE(fs::is_empty(root.path()));
  EXPECT_EQ(probe("a.mp4", "nb_read_frames"), "50");

  const Words one_way{"clip.mkv", "b.mp4", "--upload", "--idempotency-key", "twice"};
  ASSERT_EQ(submit(one_way + Words{"--wait"}).status, 0);
  EXPECT_EQ(submit(one_way).status, 0);
  EXPECT_THAT(files_on_service(), UnorderedElementsAre("b.mp4"));
}

TEST_F(Transfers, AnInterruptCancelsAJobWhoseResultsNobodyWouldFetch) {
  add_long_clip();
  start();
  Process process{command(both_ways + Words{"long.mkv", "a.mp4", "--speed", "slow", "--threads", "1"}),
                  media.path()};
  ASSERT_TRUE(eventually([&] { return process.out().ends_with('\n') || !process.running(); }));
  const std::string job = "/v1/jobs/" + process.out().substr(0, process.out().find('\n'));
  ASSERT_TRUE(service->under_way(job));
  process.signal(SIGINT);
  EXPECT_EQ(process.wait().status, 1);
  EXPECT_EQ(text_at(service->get(job), "/state"), "cancelled");
  EXPECT_TRUE(fs::is_empty(root.path())) << process.err();
  EXPECT_THAT(files_in("."), UnorderedElementsAre("clip.mkv", "long.mkv"));
}

TEST_F(Transfers, AFalseOrBrokenReplyWritesNothing) {
  start();
  fs::copy_file(media / "clip.mkv", root / "clip.mkv");
  fs::create_directory(media / "here");
  Process proxy{{"python3", source_root / "tests/e2e/tampering_proxy.py",
                 service->url().substr(std::string{"http://"}.size())},
                state.path()};
  ASSERT_TRUE(eventually([&] { return proxy.out().ends_with('\n') || !proxy.running(); }));
  const std::string address = "127.0.0.1:" + std::to_string(std::stoi(proxy.out())) + '/';
  // With one key, all of these try to fetch the results of one job.
  const Words job{"clip.mkv", "here/a.m3u8", "--download", "--idempotency-key", "once", "--json"};
  for (const std::string kind :
       {"outside-name", "outside-folder", "other-folder", "missing-entry", "shorter", "longer", "cut-off"}) {
    const Exit exit = submit(job, address + kind);
    EXPECT_EQ(exit.status, 1) << kind;
    EXPECT_EQ(text_at(json_of(exit), "/download/error/code"),
              kind == "cut-off" ? "service_unreachable" : "unexpected_reply")
        << kind << exit.err;
    EXPECT_THAT(files_in("here"), IsEmpty()) << kind;
    EXPECT_THAT(files_in("."), UnorderedElementsAre("clip.mkv", "here")) << kind;
  }
  const Exit honest = submit(job, address + "honest");
  ASSERT_EQ(honest.status, 0) << honest.err;
  EXPECT_EQ(probe("here/a.m3u8", "nb_read_frames"), "50");
  EXPECT_THAT(files_on_service(), UnorderedElementsAre("clip.mkv"));
}

}  // namespace
}  // namespace tidepool::test
