// A job that draws overlays or subtitles finishes at its floor, and its process never holds more.
#include <fmt/format.h>

#include "tests/e2e/harness.h"

namespace tidepool::test {
namespace {

class DrawingFloor : public EndToEnd {
 protected:
  DrawingFloor() { make("-f lavfi -i testsrc2=d=1:s=1280x720 -preset ultrafast hd.mkv"); }

  void shell(const std::string& command) const {
    const Exit exit = run({"sh", "-c", command});
    ASSERT_EQ(exit.status, 0) << command << '\n' << exit.err;
  }
  void make(const std::string& arguments) const { shell("ffmpeg -nostdin -v error -y " + arguments); }

  /// Returns the answer, and the process's peak resident size as the kernel reports it.
  [[nodiscard]] std::pair<Json, std::uint64_t> measure(const std::string& arguments) const {
    // MALLOC_PERTURB_ would touch the pages that x264 allocates and never uses.
    const Exit exit = run(
        {"env", "-u", "MALLOC_PERTURB_", "sh", "-c",
         "exec /usr/bin/time -q -f %M -o peak " TIDEPOOL_PROGRAM " " + arguments + " --job job.json --json"});
    return {json_of(exit), std::stoull(contents_of(media / "peak")) * 1024};
  }

  /// `video` is more members of the output's `video`.
  void expect_to_run_at_its_floor(const std::string& input, const std::string& video) const {
    SCOPED_TRACE(video);
    media.write(
        "job.json",
        fmt::format(
            R"({{"input": "{}", "engine": "software", "outputs": [{{"path": "out.mp4", "overwrite": true,
        "video": {{"speed": "ultrafast", {}}}}}]}})",
            input, video));
    const auto [plan, plan_peak] = measure("plan");
    ASSERT_TRUE(plan.as_object().contains("memory")) << plan;
    const std::uint64_t floor = number_at(plan, "/memory/host/floor_bytes");
    const auto [done, peak] = measure(fmt::format("transcode --budget {}", floor));
    ASSERT_EQ(text_at(done, "/state"), "succeeded") << done;
    EXPECT_EQ(number_at(done, "/outputs/0/frames"), 25U);
    EXPECT_LE(plan_peak, floor);
    EXPECT_LE(peak, floor);
  }
};

TEST_F(DrawingFloor, LargeImagesAreInThePlan) {
  make("-f lavfi -i smptebars=s=4096x3072,format=rgba -frames:v 1 -compression_level 1 large.png");
  expect_to_run_at_its_floor("hd.mkv", R"("overlays": [{"image": "large.png", "width": 0.02}])");
  expect_to_run_at_its_floor("hd.mkv", R"("bit_depth": 10, "overlays": [{"image": "large.png"}])");
}

TEST_F(DrawingFloor, SubtitlesThatFillThePictureAreInThePlanWithTheirFonts) {
  media.write("full.ass",
              "[Script Info]\nScriptType: v4.00+\nPlayResX: 320\nPlayResY: 180\n\n[Events]\n"
              "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
              "Dialogue: "
              "0,0:00:00.00,0:00:01.00,Default,,0,0,0,,{\\an5\\pos(160,90)\\fs120\\bord4\\shad3\\blur2\\t("
              "\\frz40)}MWMW\\NWMWM\n");
  shell("cp \"$(fc-match -f '%{file}' sans-serif)\" font.ttf && head -c 40000000 /dev/urandom >> font.ttf");
  make("-i hd.mkv -i full.ass -c copy -attach font.ttf -metadata:s:t mimetype=font/ttf in.mkv");
  expect_to_run_at_its_floor("in.mkv", R"("burn_subtitles": {"track": 0})");
  expect_to_run_at_its_floor("hd.mkv", R"("burn_subtitles": {"file": "full.ass"})");
}

TEST_F(DrawingFloor, ManyLargeAssEventsAtOnceAreInThePlan) {
  std::string script =
      "[Script Info]\nScriptType: v4.00+\nPlayResX: 320\nPlayResY: 180\n\n[Events]\n"
      "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n";
  // Thirty signs lie between two lines of speech in one layer, and thirty more have a layer each.
  const std::string speech = "Dialogue: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,Hello\n";
  script += speech;
  for (int sign = 0; sign < 60; ++sign) {
    script += fmt::format(
        "Dialogue: "
        "{},0:00:00.20,0:00:00.80,Default,,0,0,0,,{{\\an5{}\\fs120\\bord4\\shad3\\blur2\\frz{}}}"
        "MWMW\\NWMWM\n",
        std::max(0, sign - 29), sign < 30 ? "\\pos(160,90)" : "", 0.1 * sign);
  }
  media.write("signs.ass", script + speech);
  expect_to_run_at_its_floor("hd.mkv", R"("burn_subtitles": {"file": "signs.ass"})");
}

TEST_F(DrawingFloor, AFileOfManyShortCuesIsInThePlan) {
  std::string cues = "WEBVTT\n";
  for (int cue = 0; cue < 150'000; ++cue) {
    cues +=
        fmt::format("\n{0:02}:{1:02}.{2}00 --> {0:02}:{1:02}.{2}90\na\n", cue / 600, cue / 10 % 60, cue % 10);
  }
  media.write("many.vtt", cues);
  expect_to_run_at_its_floor("hd.mkv", R"("burn_subtitles": {"file": "many.vtt"})");
}

TEST_F(DrawingFloor, BitmapsThatFillThePictureAreInThePlan) {
  const auto number = [](std::size_t value, int bytes) {
    std::string text;
    while (bytes-- > 0) {
      text += static_cast<char>(value >> (8 * bytes));
    }
    return text;
  };
  const std::string size = number(1920, 2) + number(1080, 2);
  std::string rows;
  for (int row = 0; row < 1080; ++row) {
    rows += number(0xc780010000, 6);
  }
  // Each of these PGS pages is one white object as large as the canvas.
  const std::string object = number(0xc0, 4) + number(rows.size() + 4, 3) + size + rows;
  std::string pages;
  for (std::size_t page = 0; page < 10; ++page) {
    for (const auto& [type, body] : {std::pair{0x16, size + number(0x10000080000001, 7) + number(0, 8)},
                                     {0x14, number(0x01eb8080ff, 7)},
                                     {0x15, object},
                                     {0x80, ""}}) {
      pages += "PG" + number(page * 9000, 4) + number(type, 5) + number(body.size(), 2);
      pages += body;
    }
  }
  media.write("full.sup", pages);
  expect_to_run_at_its_floor("hd.mkv", R"("burn_subtitles": {"file": "full.sup"})");
}

}  // namespace
}  // namespace tidepool::test
