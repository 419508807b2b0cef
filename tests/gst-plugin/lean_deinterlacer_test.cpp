#include "gst-plugin/support/filter_memory.h"
#include "tests/gst-plugin/ffmpeg_test.h"
#include "tests/gst-plugin/filter_harness.h"

namespace tidepool::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr guint interlaced = GST_VIDEO_BUFFER_FLAG_INTERLACED;
constexpr guint top_first = GST_VIDEO_BUFFER_FLAG_TFF;
constexpr GstClockTime tick = GST_MSECOND;

class LeanDeinterlacer : public FfmpegTest {
 protected:
  static constexpr const char* grey = "format=GRAY8,width=20,height=16,interlace-mode=";

  /// A frame whose top field has the value 50 + `number`, and whose bottom field has 200 + `number`.
  static gst::Owned<GstBuffer> combed(guint8 number, guint flags = 0) {
    std::string bytes;
    for (int row = 0; row < 16; ++row) {
      bytes.append(20, static_cast<char>((row % 2 == 0 ? 50 : 200) + number));
    }
    auto frame = buffer_of(bytes);
    frame->pts = tick * number * number;
    frame->duration = tick * (2 * number + 1);
    GST_BUFFER_FLAG_SET(frame.get(), flags);
    add_label(frame.get(), number);
    return frame;
  }

  /// Returns the numbers of the output frames, and checks that each kept its timestamps and is progressive.
  static std::vector<int> numbers(FilterHarness& harness) {
    std::vector<int> all;
    for (const auto& frame : harness.pull()) {
      const int number = all.emplace_back(label_of(frame.get()));
      EXPECT_EQ(frame->pts, tick * number * number);
      EXPECT_EQ(frame->duration, tick * (2 * number + 1));
      EXPECT_EQ(GST_BUFFER_FLAGS(frame.get()) & (interlaced | top_first), 0);
    }
    return all;
  }

  /// Deinterlaces a moving frame, and returns the values in two adjacent rows.
  static std::vector<int> rows_of(const std::string& mode, guint flags) {
    FilterHarness harness{"leandeinterlace", grey + mode};
    harness.push(combed(0, flags));
    harness.push(combed(50, flags));
    const std::string bytes = bytes_of(harness.pull().at(0).get());
    return {static_cast<guint8>(bytes.at(160)), static_cast<guint8>(bytes.at(180))};
  }

  void make(const std::string& clip, const std::string& encoding) const {
    ffmpeg("-f lavfi -i testsrc2=size=168x136:rate=25 -frames:v 6 -c:v libx264 -preset superfast " +
           encoding + " " + clip);
  }
  [[nodiscard]] std::string job(const std::string& clip) const {
    return "filesrc location=" + (folder / clip).string() +
           " ! parsebin ! leandec max-threads=1 ! adaptivepool name=first ! leandeinterlace ! adaptivepool "
           "name=pool ! leanconvert ! ";
  }
};

class Interlaced : public LeanDeinterlacer, public testing::WithParamInterface<const char*> {};

TEST_P(Interlaced, MatchesFfmpegWithPooledFrames) {
  make("a.h264", std::string{"-flags +ildct "} + GetParam());
  Launch launch{job("a.h264") + to_file()};
  expect_all_pooled(launch, 6);
  EXPECT_EQ(launch.stat("pooled-frames", "first"), 6);
  EXPECT_EQ(launch.stat("learned-frames", "first"), 0);
  EXPECT_EQ(format_out(launch).interlace_mode, GST_VIDEO_INTERLACE_MODE_PROGRESSIVE);
  ffmpeg("-i a.h264 -vf bwdif=send_frame -f rawvideo theirs");
  EXPECT_TRUE(contents_of(folder / "ours") == contents_of(folder / "theirs"));
}

INSTANTIATE_TEST_SUITE_P(All, Interlaced,
                         testing::Values("-vf setfield=tff", "-vf setfield=bff -pix_fmt yuv422p10le"));

TEST_F(LeanDeinterlacer, TakesEveryFormatOfTheDecoderAtAnySize) {
  for (const char* format : {"I420", "I420_10LE", "I420_12LE", "Y42B", "I422_10LE", "I422_12LE", "Y444",
                             "Y444_10LE", "Y444_12LE", "GBR", "GBR_10LE", "GBR_12LE", "GRAY8"}) {
    for (const char* size : {"width=1,height=1", "width=3,height=4", "width=5,height=7", "width=64,height=2",
                             "width=35,height=21"}) {
      FilterHarness harness{"leandeinterlace",
                            std::string{"interlace-mode=interleaved,format="} + format + "," + size};
      harness.push(buffer_of(std::string(harness.frame_bytes(), 2)));
      harness.push(buffer_of(std::string(harness.frame_bytes(), 2)));
      harness.send(gst_event_new_eos());
      const auto frames = harness.pull();
      ASSERT_EQ(frames.size(), 2) << format << size;
      EXPECT_EQ(bytes_of(frames.back().get()).front(), 2) << format << size;
    }
  }
}

TEST_F(LeanDeinterlacer, KeepsTheFirstFieldOfFramesThatAreInterlaced) {
  EXPECT_THAT(rows_of("mixed", interlaced | top_first), ElementsAre(50, Not(200)));
  EXPECT_THAT(rows_of("mixed", interlaced), ElementsAre(Not(50), 200));
  EXPECT_THAT(rows_of("mixed", 0), ElementsAre(50, 200));
  EXPECT_THAT(rows_of("interleaved", top_first), ElementsAre(50, Not(200)));
  EXPECT_THAT(rows_of("interleaved,field-order=top-field-first", 0), ElementsAre(50, Not(200)));
  EXPECT_THAT(rows_of("interleaved,field-order=bottom-field-first", 0), ElementsAre(Not(50), 200));
}

TEST_F(LeanDeinterlacer, OutputsEachFrameOnceAcrossCapsChangesAndAFlush) {
  const std::string fields = std::string{grey} + "interleaved,field-order=top-field-first";
  FilterHarness harness{"leandeinterlace", fields};
  harness.push(combed(0, interlaced | top_first));
  harness.push(combed(1, interlaced | top_first));
  EXPECT_THAT(numbers(harness), ElementsAre(0));
  EXPECT_THAT(harness.caps_out(), testing::AllOf(HasSubstr("progressive"), Not(HasSubstr("field-order"))));
  EXPECT_EQ(harness.latency(), 40 * tick);

  harness.set_format(std::string{grey} + "progressive");
  EXPECT_THAT(numbers(harness), ElementsAre(1));
  const auto whole = combed(2);
  harness.push(gst::retain(whole.get()));
  EXPECT_EQ(harness.pull().at(0), whole);
  EXPECT_EQ(harness.latency(), 0);

  harness.set_format(fields);
  harness.push(combed(3));
  harness.flush();
  harness.push(combed(4));
  harness.push(combed(5, GST_BUFFER_FLAG_DISCONT));
  harness.push(combed(6));
  harness.send(gst_event_new_eos());
  EXPECT_THAT(numbers(harness), ElementsAre(4, 5, 6));
}

TEST_F(LeanDeinterlacer, HoldsTheDeclaredNumberOfFrames) {
  FilterHarness harness{"leandeinterlace", "format=GRAY8,width=16,height=20,interlace-mode=interleaved"};
  std::vector<gst::Owned<GstBuffer>> frames;
  for (guint8 number = 0; number < 8; ++number) {
    harness.push(gst::retain(frames.emplace_back(combed(number)).get()));
  }
  const auto is_held = [](const auto& frame) { return !gst_buffer_is_writable(frame.get()); };
  EXPECT_EQ(std::ranges::count_if(frames, is_held), codecs::deinterlacer_held_frames);
  harness.flush();
  EXPECT_EQ(std::ranges::count_if(frames, is_held), 0);

  Launch launch{small_frames(8) +
                ",interlace-mode=interleaved ! adaptivepool name=pool ! leandeinterlace name=fields ! "
                "fakesink name=out"};
  expect_all_pooled(launch, 8);
  EXPECT_EQ(launch.stat("floor-frames"), codecs::deinterlacer_held_frames + 1);
  EXPECT_THAT(launch.needs(), HasSubstr("fields references"));
}

TEST_F(LeanDeinterlacer, SwitchesToAndFromInterlacedWithEveryFramePooled) {
  make("1.h264", "");
  make("2.h264", "-flags +ildct -vf setfield=tff");
  const std::string whole = contents_of(folder / "1.h264");
  folder.write("a.h264", whole + contents_of(folder / "2.h264") + whole);
  Launch launch{job("a.h264") + to_file()};
  expect_all_pooled(launch, 18);
  EXPECT_TRUE(launch.warnings.empty());
  ffmpeg("-i 1.h264 -f rawvideo theirs");
  EXPECT_TRUE(contents_of(folder / "ours").starts_with(contents_of(folder / "theirs")));
  EXPECT_TRUE(contents_of(folder / "ours").ends_with(contents_of(folder / "theirs")));
}

TEST(LeanDeinterlacerAlone, PassesProgressiveFramesThroughWithoutLoadingLibavfilter) {
  // Run in a new process, because another test may have loaded libavfilter into this one.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [] {
    Launch launch{
        small_frames(5) +
        " ! adaptivepool name=first ! leandeinterlace ! adaptivepool name=pool ! fakesink name=out"};
    const bool untouched =
        launch.finish() && launch.stat("pooled-frames") == 5 && launch.stat("allocations", "first") == 0;
    return untouched && contents_of("/proc/self/maps").find("libavfilter") == std::string::npos;
  };
  EXPECT_EXIT(std::_Exit(run() ? 0 : 1), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace tidepool::test
