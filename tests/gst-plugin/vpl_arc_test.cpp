// Runs on the emulated Arc GPU. These tests cover memory, negotiation and headers, not pixels or speed.
#define GST_USE_UNSTABLE_API
#include <memory>

#include <gst/codecparsers/gsth265parser.h>
#include <gst/video/video.h>

#include "gst-plugin/support/introspect.h"
#include "tests/gst-plugin/va_clips.h"
#include "tests/support/vpl_runtime.h"

namespace tidepool::test {
namespace {

using Arc = Va;

constexpr const char* kept = " ! appsink name=out sync=false wait-on-eos=false";

std::string blank_surfaces(int count, const std::string& format = "NV12") {
  return "videotestsrc pattern=black num-buffers=" + std::to_string(count) +
         " ! video/x-raw,format=" + format +
         ",width=320,height=240,framerate=25/1 ! vapostproc ! video/x-raw(memory:VAMemory),format=" + format;
}

std::vector<gst::Owned<GstBuffer>> coded_frames(const Launch& launch) {
  std::vector<gst::Owned<GstBuffer>> frames;
  for (GstSample* sample = nullptr;
       g_signal_emit_by_name(launch.element("out").get(), "try-pull-sample", 0UL, &sample),
                  sample != nullptr;) {
    frames.push_back(gst::retain(gst_sample_get_buffer(gst::adopt(sample).get())));
  }
  return frames;
}

/// The keyframes' positions in display order, at 25 frames a second.
std::vector<std::uint64_t> keyframes_in(const std::vector<gst::Owned<GstBuffer>>& frames) {
  std::vector<std::uint64_t> places;
  for (const auto& frame : frames) {
    if (!GST_BUFFER_FLAG_IS_SET(frame.get(), GST_BUFFER_FLAG_DELTA_UNIT)) {
      places.push_back((frame->pts - frames.front()->pts) / (GST_SECOND / 25));
    }
  }
  return places;
}

/// The quantiser of the first slice of an HEVC keyframe.
std::optional<int> slice_quantiser(GstBuffer* frame) {
  std::vector<guint8> bytes(gst_buffer_get_size(frame));
  gst_buffer_extract(frame, 0, bytes.data(), bytes.size());
  const std::unique_ptr<GstH265Parser, decltype(&gst_h265_parser_free)> parser{gst_h265_parser_new(),
                                                                               gst_h265_parser_free};
  GstH265NalUnit unit{};
  for (bool more = true; more;) {
    more = gst_h265_parser_identify_nalu(parser.get(), bytes.data(), unit.offset + unit.size, bytes.size(),
                                         &unit) == GST_H265_PARSER_OK;
    GstH265SliceHdr slice{};
    if (!GST_H265_IS_NAL_TYPE_IDR(unit.type)) {
      gst_h265_parser_parse_nal(parser.get(), &unit);
    } else if (gst_h265_parser_parse_slice_hdr(parser.get(), &unit, &slice) == GST_H265_PARSER_OK) {
      return 26 + slice.pps->init_qp_minus26 + slice.qp_delta;
    }
  }
  return std::nullopt;
}

struct ArcCase {
  const char* encoder;
  /// The minimum number of frames that the encoder must hold at its peak.
  std::uint64_t holds;
  std::uint32_t b_frames;
};

class ArcEncoder : public Va, public testing::WithParamInterface<ArcCase> {};

TEST_P(ArcEncoder, HoldsItsLookaheadWithinTheFloor) {
  if (!has_enc_tools() && std::string_view{GetParam().encoder}.find("lookahead") != std::string_view::npos) {
    GTEST_SKIP() << no_enc_tools;
  }
  Launch launch{decoded("264") + " ! adaptivepool name=pool ! " + GetParam().encoder +
                " name=enc ! fakesink name=out"};
  expect_all_pooled(launch, 40);
  EXPECT_EQ(launch.stat("learned-frames"), 0) << launch.needs();
  EXPECT_GE(launch.stat("peak-frames"), GetParam().holds);
  EXPECT_EQ(gst::count_property(launch.element("enc").get(), "chosen-b-frames"), GetParam().b_frames);
  launch.set_state(GST_STATE_NULL);
  EXPECT_EQ(launch.stat("allocated-frames"), 0);
}

INSTANTIATE_TEST_SUITE_P(
    Settings, ArcEncoder,
    testing::Values(ArcCase{"vplh264enc rc-lookahead=20", 20, 0},
                    ArcCase{"vplh264enc rc-lookahead=2 rate-control=cbr async-depth=1", 2, 0},
                    ArcCase{"vplh265enc rc-lookahead=20", 27, 7},
                    ArcCase{"vplh265enc rc-lookahead=8 rate-control=cbr async-depth=12", 11, 3},
                    ArcCase{"vplh265enc rc-lookahead=20 key-int-max=6", 20, 3},
                    ArcCase{"vplh265enc rc-lookahead=20 ref-frames=1", 20, 0},
                    ArcCase{"vplav1enc rc-lookahead=20", 27, 7},
                    ArcCase{"vplav1enc rc-lookahead=20 b-frames=0 async-depth=1", 20, 0},
                    ArcCase{"vplav1enc async-depth=12", 8, 7}, ArcCase{"vplvp9enc", 1, 0}),
    [](const auto& settings) { return std::to_string(settings.index); });

TEST_F(Arc, EncodesAStreamShorterThanTheLookahead) {
  if (!has_enc_tools()) {
    GTEST_SKIP() << no_enc_tools;
  }
  for (const std::string encoder : {"vplh264enc", "vplh265enc", "vplav1enc"}) {
    for (const int frames : {1, 5}) {
      Launch launch{blank_surfaces(frames) + " ! " + encoder + " rc-lookahead=30 ! fakesink name=out"};
      ASSERT_TRUE(launch.finish()) << encoder << ": " << launch.error.message;
      EXPECT_EQ(launch.frames_out(), frames) << encoder;
    }
  }
}

TEST_F(Arc, MakesKeyframesAtTheIntervalAndOnRequest) {
  for (const std::string encoder : {"vplh264enc rc-lookahead=10", "vplh265enc rc-lookahead=10",
                                    "vplav1enc rc-lookahead=10", "vplvp9enc"}) {
    const std::string usable = has_enc_tools() ? encoder : encoder.substr(0, encoder.find(' '));
    Launch launch{blank_surfaces(30) + " ! " + usable + " name=enc key-int-max=20" + kept};
    const auto input = gst::adopt(gst_element_get_static_pad(launch.element("enc").get(), "sink"));
    gst_pad_add_probe(
        input.get(), GST_PAD_PROBE_TYPE_BUFFER,
        [](GstPad* pad, GstPadProbeInfo* info, gpointer /*data*/) {
          if (GST_PAD_PROBE_INFO_BUFFER(info)->pts == GST_SECOND) {
            gst_pad_send_event(
                pad, gst_video_event_new_downstream_force_key_unit(GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE,
                                                                   GST_CLOCK_TIME_NONE, FALSE, 1));
          }
          return GST_PAD_PROBE_OK;
        },
        nullptr, nullptr);
    ASSERT_TRUE(launch.finish()) << encoder << ": " << launch.error.message;
    const auto frames = coded_frames(launch);
    EXPECT_EQ(frames.size(), 30) << encoder;
    EXPECT_THAT(keyframes_in(frames), testing::ElementsAre(0, 20, 25)) << encoder;
  }
}

TEST_F(Arc, ParsersTakeEveryFrame) {
  for (const std::string chain :
       {has_enc_tools() ? "vplh264enc rc-lookahead=10 ! h264parse" : "vplh264enc ! h264parse",
        "vplav1enc ! av1parse ! video/x-av1,alignment=tu",
        "vplav1enc rate-control=cqp ! av1parse ! video/x-av1,alignment=tu",
        "vplvp9enc ! vp9parse ! video/x-vp9,width=320",
        "vplvp9enc rate-control=cqp ! vp9parse ! video/x-vp9,width=320"}) {
    Launch launch{blank_surfaces(20) + " ! " + chain + " ! fakesink name=out"};
    ASSERT_TRUE(launch.finish()) << chain << ": " << launch.error.message;
    EXPECT_EQ(launch.frames_out(), 20) << chain;
  }
}

TEST_F(Arc, AConstantQuantiserIsTheSameAtEachBitDepth) {
  for (const std::string format : {"NV12", "P010_10LE"}) {
    for (const int quality : {15, 23, 51}) {
      Launch launch{blank_surfaces(1, format) +
                    " ! vplh265enc rate-control=cqp quality=" + std::to_string(quality) + kept};
      ASSERT_TRUE(launch.finish()) << format << ": " << launch.error.message;
      EXPECT_EQ(slice_quantiser(coded_frames(launch).at(0).get()), quality) << format;
    }
  }
}

TEST_F(Arc, RefusesLookaheadOnlyIfTheRuntimeWouldCrashOnClose) {
  Launch launch{blank_surfaces(5) + " ! vplh265enc rc-lookahead=20 ! fakesink name=out"};
  EXPECT_EQ(launch.finish(), has_enc_tools());
  EXPECT_EQ(launch.error.field, has_enc_tools() ? "" : "lookahead") << launch.error.message;
}

TEST_F(Arc, RefusesALookaheadThatTheRuntimeWouldDrop) {
  for (const auto& [encoder, setting] :
       {std::pair{"vplh264enc rc-lookahead=20 b-frames=3", "b_frames"},
        std::pair{"vplh264enc rc-lookahead=20 rate-control=icq", "lookahead"},
        std::pair{"vplh265enc rc-lookahead=20 b-frames=2", "b_frames"},
        std::pair{"vplh265enc rc-lookahead=4 b-frames=3", "lookahead"},
        std::pair{"vplav1enc rc-lookahead=1", "lookahead"},
        std::pair{"vplav1enc rc-lookahead=20 rate-control=cqp", "lookahead"},
        std::pair{"vplvp9enc rc-lookahead=20", "lookahead"}}) {
    Launch launch{blank_surfaces(5) + " ! " + encoder + " ! fakesink name=out"};
    EXPECT_FALSE(launch.finish()) << encoder;
    EXPECT_EQ(launch.error.code, "unsupported_setting") << encoder;
    EXPECT_EQ(launch.error.field, setting) << encoder;
  }
}

}  // namespace
}  // namespace tidepool::test
