#include "tests/pipeline/clips.h"
#include "tests/pipeline/mp4_editor.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;

class EditList : public Clips {
 protected:
  /// In milliseconds. An empty edit starts at -1.
  struct EditSpec {
    int start;
    int length;
    double rate = 1;
  };

  /// Makes a four-second clip with the given edits. Each frame's brightness encodes its number, and there is
  /// a beep at 3.2 s.
  void make_edited(const std::vector<EditSpec>& edits, const std::string& coding = "-bf 2") const {
    make("-y plain.mp4",
         "-f lavfi -i \"color=size=64x64:duration=4,geq=lum='20+2*N':cb=128:cr=128\" -f lavfi -i "
         "\"aevalsrc='between(t,3.2,3.4)*sin(4000*t)':s=48000:d=4\" -qp 4 -g 20 -b_strategy 0 "
         "-video_track_timescale 1000 -movie_timescale 1000 " +
             coding);
    Mp4Editor file{folder / "plain.mp4"};
    for (const int track : {0, 1}) {
      // ffmpeg's own edit list skips the encoder's delay, so these edits must skip it too.
      const int delay = track == 0 ? 80 : 1024;
      std::string list = fields({0, static_cast<std::int64_t>(edits.size())});
      for (const EditSpec& edit : edits) {
        list += fields({edit.length, edit.start < 0 ? -1 : edit.start * (track == 0 ? 1 : 48) + delay,
                        std::lround(edit.rate * 65536)});
      }
      file.replace("elst", track, box("elst", list));
    }
    folder.write("in.mp4", file.bytes);
  }

  /// Transcodes the clip, and lists the runs of consecutive frames in the output with their start times.
  [[nodiscard]] std::string runs_of(const Trim& trim = {}) const {
    Job edited = job("in.mp4", "out.mp4", {.quality = 1});
    edited.trim = trim;
    edited.outputs[0].overwrite = true;
    EXPECT_THAT(must(transcode(edited)).warnings, are_warnings());
    const std::string levels =
        shell("ffmpeg -v error -i out.mp4 -vf crop=2:2 -fps_mode passthrough -f rawvideo -");
    const std::vector<double> shown = times("out.mp4");
    const auto number = [&](std::size_t frame) {
      return (static_cast<unsigned char>(levels.at(6 * frame)) - 19) / 2;
    };
    std::string runs;
    for (std::size_t first = 0, last = 0; first < shown.size(); first = ++last) {
      while (last + 1 < shown.size() && number(last + 1) == number(last) + 1 &&
             std::abs(shown[last + 1] - shown[last] - 0.04) < 0.002) {
        ++last;
      }
      runs += (first > 0 ? ", " : "") + std::to_string(number(first)) + "-" + std::to_string(number(last)) +
              " at " + std::to_string(std::lround(shown[first] * 1000));
    }
    return runs;
  }

  [[nodiscard]] double beep() const {
    return std::stod(shell(
        "ffmpeg -nostdin -copyts -i out.mp4 -vn -af asetpts=STARTPTS+N/SR/TB,silencedetect=d=0.01:n=0.1 -f "
        "null - 2>&1 | sed -n 's/.*silence_end: //p'"));
  }
};

TEST_F(EditList, CutsReordersAndRepeatsToTheFrame) {
  for (const char* coding : {"-bf 2", "-bf 2 -x264-params open-gop=1"}) {
    make_edited({{2000, 400}, {760, 1000}, {3000, 600}, {2000, 200}}, coding);
    EXPECT_EQ(runs_of(), "50-59 at 0, 19-43 at 400, 75-89 at 1400, 50-54 at 2000") << coding;
    EXPECT_NEAR(beep(), 1.6, 0.005);
    EXPECT_NEAR(std::stod(streams("out.mp4", "duration", "a")), 2.2, 0.03);
  }
  EXPECT_EQ(runs_of({1000ms, 1800ms}), "34-43 at 0, 75-84 at 400");
  EXPECT_NEAR(beep(), 0.6, 0.005);
}

TEST_F(EditList, AnEmptyEditIsAPause) {
  make_edited({{0, 1000}, {-1, 3000}, {3000, 1000}});
  EXPECT_EQ(runs_of(), "0-24 at 0, 75-99 at 4000");
  EXPECT_NEAR(beep(), 4.2, 0.005);
  make_edited({{-1, 2000}, {0, 1000}});
  EXPECT_EQ(runs_of(), "0-24 at 0");
}

TEST_F(EditList, AChangeOfSpeedIsRefused) {
  make_edited({{0, 1000}, {1000, 2000, 0.25}});
  const Error error = error_of(plan_job(job("in.mp4", "out.mp4")));
  EXPECT_EQ(error.code, "input_unsupported");
  EXPECT_THAT(error.message, testing::HasSubstr("0.25"));
}

}  // namespace
}  // namespace tidepool::test
