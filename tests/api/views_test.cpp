#include "api/cli/client/views.h"

#include <gmock/gmock.h>

#include "api/cli/local/views.h"
#include "api/cli/output/progress.h"
#include "api/cli/output/streams.h"
#include "api/cli/output/summary.h"
#include "api/cli/output/table.h"
#include "api/cli/output/text.h"
#include "service/queue/forms.h"
#include "tests/support/service/scratch.h"

namespace tidepool::cli {
namespace {

using namespace std::chrono_literals;
using test::must;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

const Domain gpu = Domain::gpu("/dev/dri/renderD128", true);

void expect_printable_within(std::size_t width, const std::string& text) {
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) {
    EXPECT_EQ(printable(line), line);
    EXPECT_LE(width_of(line), width) << line;
  }
}

TEST(Text, TerminalControlCharactersAreReplaced) {
  EXPECT_EQ(printable("a\x1b[2J\r\n\x7f\u009b\u202e\u2028z"), "a?[2J??????z");
  EXPECT_EQ(printable("\x9b \xc0\x9b \xed\xa0\x80 \xf8\x88 \xe6\x97"), "? ?? ??? ?? ??");
  EXPECT_EQ(printable("café 日本 🎬"), "café 日本 🎬");
  const wire::json::value value{{"name", "\x1b\x7f\u009b\u202eé"}};
  expect_printable_within(80, json_text(value));
  EXPECT_EQ(must(wire::parse(json_text(value))), value);
}

TEST(Text, IsCutAndWrappedByColumns) {
  EXPECT_EQ(width_of("e\u0301日本"), 5U);
  EXPECT_EQ(shortened("日本語の名前", 8), "日本...");
  EXPECT_THAT(wrapped("one two three seventeen", 7), ElementsAre("one two", "three", "sevente", "en"));
  EXPECT_THAT(wrapped("日本", 0), ElementsAre("日", "本"));
  EXPECT_EQ(clock_text(3723s), "1:02:03");
}

TEST(Table, OneColumnShrinksToFit) {
  for (const auto& [column, text] :
       {std::pair{Table::Column::wrap, "a?  many small   1\n    words\nb   few         22\n"},
        std::pair{Table::Column::cut, "a?  many sm...   1\nb   few         22\n"}}) {
    Table table{{Table::Column::left, column, Table::Column::right}};
    table.add_row({"a\n", "many small words", "1"});
    table.add_row({"b", "few", "22"});
    EXPECT_EQ(table.text(18), text);
  }
}

jobs::Status midway(std::chrono::seconds elapsed = 10s) {
  return {.memory = {.host = {mib(100), mib(120), mib(96)}},
          .progress = {.frames = 500, .position = 20s, .fraction = 0.25, .elapsed = elapsed}};
}

TEST(Progress, TheBarFitsAnyWidthAndKeepsWhatMattersMost) {
  EXPECT_EQ(progress_bar(midway(), 77),
            "[###----------]  25%  50.0 fps  0:30 left  memory 96.0 MiB of 120.0 MiB");
  EXPECT_EQ(progress_bar(midway(), 30), "[##--------]  25%  0:30 left");
  for (std::size_t width = 0; width < 200; ++width) {
    EXPECT_LE(progress_bar(midway(), width).size(), width);
  }
  jobs::Status audio_only = midway();
  audio_only.progress.frames = 0;
  EXPECT_THAT(progress_text(audio_only), HasSubstr("  2.0x  "));
  EXPECT_EQ(progress_text({}), "  0%  memory 0 B of 0 B");
}

TEST(Progress, AFileGetsAPlainLineForEachTenSeconds) {
  const test::ScratchFolder folder;
  {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::fopen((folder / "log").c_str(), "w"),
                                                               std::fclose};
    ProgressLine line{file.get()};
    for (const auto elapsed : {1s, 10s, 19s, 20s}) {
      line.show(midway(elapsed));
    }
    line.note("again\x1b");
    line.show(midway(0s));
    line.show(midway(10s));
  }
  EXPECT_EQ(test::contents_of(folder / "log"), R"( 25%  50.0 fps  0:30 left  memory 96.0 MiB of 120.0 MiB
 25%  25.0 fps  1:00 left  memory 96.0 MiB of 120.0 MiB
tidepool: again?
 25%  50.0 fps  0:30 left  memory 96.0 MiB of 120.0 MiB
)");
}

Effective copy_ladder_and_pictures() {
  const EffectiveAudio audio{.track = 1,
                             .channels = 2,
                             .reason = "its loudness changes",
                             .loudness_lufs = -16,
                             .true_peak_dbtp = -1};
  return {
      .outputs = {{.video = VideoSettings{.codec = Codec::copy}, .audio = {audio}, .video_reason = "it fits"},
                  {.segments_of = 0},
                  {.images = EffectiveImages{.format = "jpeg", .width = 64, .height = 36, .at = 65'250ms}},
                  {.images = EffectiveImages{.format = "png", .width = 64, .height = 36, .every = 10s}}}};
}

TEST(Summary, SaysWhatWasCopiedSharedAndPictured) {
  const jobs::Status status{
      .effective = copy_ladder_and_pictures(),
      .outputs = {{.path = "a.m3u8", .size = Bytes{9}, .frames = 50, .start = 10s, .folder = "a-1"},
                  {.path = "a.mpd", .size = Bytes{8}, .frames = 50, .folder = "a-1"},
                  {.path = "a.jpg", .size = Bytes{7}, .frames = 1, .start = 65'250ms},
                  {.path = "a.png", .size = Bytes{6}, .frames = 3, .pattern = "a-%04d.png"}}};
  EXPECT_EQ(outputs_summary(status), R"(a.m3u8: 50 frames, 9 B
  the video is copied: it fits
  audio track 1 is encoded: its loudness changes
  audio track 1 is normalised to -16 LUFS, with true peaks of at most -1 dBTP
  it starts with the keyframe at 0:10 of the input
  its segments are in a-1
a.mpd: 50 frames, 8 B
  it shares the segments of a.m3u8
a.jpg: 1 picture, 7 B
  it is the frame at 1:05.25 of the input
a-%04d.png: 3 pictures, 6 B
)");
}

TEST(PlanTable, SaysWhatWillBeCopiedSharedAndPictured) {
  const JobPlan plan{.job = {.outputs = {{"a.m3u8"}, {"a.mpd"}, {"a.jpg"}, {"a.png"}}},
                     .effective = copy_ladder_and_pictures()};
  EXPECT_THAT(plan_table(plan, {}, {}, 100),
              AllOf(HasSubstr("a.m3u8: copied video"), HasSubstr("copied: it fits"), HasSubstr("-16 LUFS"),
                    HasSubstr("segments of a.m3u8"), HasSubstr("a.jpg: jpeg 64x36, the frame at 1:05.25"),
                    HasSubstr("a.png: png 64x36, one every 10 s")));
}

TEST(PlanTable, EachDomainAddsUpAndSaysWhetherItFits) {
  using enum Term::Kind;
  const JobPlan plan{.job = {.input = std::string(90, 'x') + "\x1b[2J"},
                     .memory = {{{Domain::host(), overhead, "tidepool", reason::process, 0, mib(30)},
                                 {gpu, floor, "vah264dec", reason::references, 4, mib(40)},
                                 {gpu, headroom, "queue", reason::queue, 2, mib(20)},
                                 {gpu, overhead, "vah264enc", "novelty", 0, mib(5)}}}};
  const Demand planned = Demand{Domain::host(), mib(30)} + Demand{gpu, mib(55)};
  const std::string text = plan_table(plan, planned, {mib(100), mib(55)}, 80);
  expect_printable_within(80, text);
  EXPECT_THAT(text, testing::EndsWith(R"(
HOST MEMORY
held by      reason                                 frames       size
Memory outside the frame pools, estimated
  tidepool   the process's code and data                     30.0 MiB
  GPU        its floor, below, is host memory too            45.0 MiB
Floor        the least that it can run in                    75.0 MiB
Headroom: frames that it borrows to run faster
  GPU        its headroom, below                             20.0 MiB
Less         headroom that the budget cannot lend           -10.0 MiB
Planned      the most that it will use                       85.0 MiB
Budget       the limit                                      100.0 MiB
It fits, with 15.0 MiB to spare.

GPU MEMORY of /dev/dri/renderD128
held by      reason                                 frames       size
Frames that it stalls without
  vah264dec  references that later frames build on       4   40.0 MiB
Memory outside the frame pools, estimated
  vah264enc  novelty                                          5.0 MiB
Floor        the least that it can run in                    45.0 MiB
Headroom: frames that it borrows to run faster
  queue      a queue before the next stage               2   20.0 MiB
Less         headroom that the budget cannot lend           -10.0 MiB
Planned      the most that it will use                       55.0 MiB
Budget       the limit                                       55.0 MiB
It fits, with nothing to spare.
)"));
  EXPECT_THAT(plan_table(plan, plan.memory.total(), {mib(100), mib(44)}, 80),
              HasSubstr("It does not fit: the floor is 1.0 MiB above the budget."));
}

/// A job as a newer service would send it, with a setting and a wait reason that this program does not know.
RemoteJob remote_job(jobs::State state, const std::string& words) {
  jobs::Record record =
      jobs::Record::create({.input = words, .outputs = {{.path = words}, {.path = "b.mp4"}}});
  record.state = state;
  record.labels = {{"note", words}};
  record.status = midway();
  record.status.effective = Effective{.outputs = {{.video = VideoSettings{}}}};
  record.status.memory.gpu = gpu;
  record.status.warnings = {{"odd", words}};
  wire::json::value document = to_json(record);
  for (const char* video : {"/request/outputs/0/video", "/effective/outputs/0/video"}) {
    document.at_pointer(video).as_object()["grain"] = 1;
  }
  if (state == jobs::State::queued) {
    document.as_object()["waiting"] = {{"reason", "full_moon"}, {"message", words}};
  }
  return must(wire::decode<RemoteJob>(document));
}

TEST(JobViews, FitTheirWidthWhateverUsersWrote) {
  const std::string words = "\x1b]0;title\a\n\u009b日本語 " + std::string(200, 'x');
  Overview overview{
      .memory = {.domains = {{"host", gib(1), mib(512), mib(300), mib(290)},
                             {"GPU-3f9c2a7b-e1d0-4c58-a6b0-7e123f9c2a7b", gib(70), gib(1), gib(1)}}},
      .jobs = {remote_job(jobs::State::running, words)}};
  overview.jobs.resize(6, remote_job(jobs::State::queued, words));
  for (const std::size_t width : {80, 132}) {
    expect_printable_within(width, overview_text(overview, "http://a", width));
    expect_printable_within(width, job_list(overview.jobs, jobs::now(), width));
    expect_printable_within(width, job_details(overview.jobs.back(), width));
  }
  EXPECT_THAT(overview_text(overview, "http://a", 80),
              AllOf(HasSubstr("http://a: 1 running, 5 queued"),
                    ContainsRegex(R"(host +1.00 GiB +512.0 MiB +300.0 MiB +290.0 MiB +\[#####-----\])"),
                    HasSubstr("unknown"), ContainsRegex("25% +0:30 +120.0 MiB +96.0 MiB"),
                    HasSubstr("waits (full moon) ?]0;")));
  const RemoteJob job = remote_job(jobs::State::running, "a.mp4");
  EXPECT_THAT(job_list({job}, job.created_at + 3h, 80),
              ContainsRegex(job.id + "  running +25% +3h +96.0 MiB  a.mp4 \\+1\n"));
}

}  // namespace
}  // namespace tidepool::cli
