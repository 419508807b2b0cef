// Checks leandec with `video/x-libavcodec` caps, on packets that libavformat has read.

#include <map>

extern "C" {
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
}

#include "gst-plugin/codecs/lean/libav.h"
#include "tests/gst-plugin/ffmpeg_test.h"
#include "tests/gst-plugin/filter_harness.h"

namespace tidepool::test {
namespace {

using Packets = std::vector<gst::Owned<GstBuffer>>;

void set_bytes(GstCaps* caps, const char* field, const std::uint8_t* data, std::size_t size) {
  if (data != nullptr && size > 0) {
    gst_caps_set_simple(caps, field, GST_TYPE_BUFFER, gst::adopt(gst_buffer_new_memdup(data, size)).get(),
                        nullptr);
  }
}

void describe(const AVCodecParameters& stream, GstCaps* caps) {
  gst_caps_set_simple(caps, "codec", G_TYPE_STRING, avcodec_get_name(stream.codec_id), "width", G_TYPE_INT,
                      stream.width, "height", G_TYPE_INT, stream.height, "codec-tag", G_TYPE_UINT,
                      stream.codec_tag, "bits-per-sample", G_TYPE_INT, stream.bits_per_coded_sample,
                      "pixel-format", G_TYPE_STRING,
                      av_get_pix_fmt_name(static_cast<AVPixelFormat>(stream.format)), nullptr);
  set_bytes(caps, "codec_data", stream.extradata, stream.extradata_size);
}

class LeanLibavcodec : public FfmpegTest {
 protected:
  static constexpr GstClockTime frame_time = 40 * GST_MSECOND;

  [[nodiscard]] std::string line() const {
    return "appsrc name=in format=time ! leandec max-threads=2 ! adaptivepool name=pool ! " + to_file();
  }

  static void feed(const Launch& launch, GstCaps* caps, const Packets& packets) {
    const auto source = launch.element("in");
    g_object_set(source.get(), "caps", caps, nullptr);
    for (const auto& packet : packets) {
      GstFlowReturn flow = GST_FLOW_OK;
      g_signal_emit_by_name(source.get(), "push-buffer", packet.get(), &flow);
    }
  }
  static void feed(const Launch& launch, const std::string& fields, const std::string& packet) {
    Packets packets;
    packets.push_back(buffer_of(packet));
    feed(launch, gst::adopt(gst_caps_from_string(("video/x-libavcodec," + fields).c_str())).get(), packets);
  }
  static void end(const Launch& launch) {
    GstFlowReturn flow = GST_FLOW_OK;
    g_signal_emit_by_name(launch.element("in").get(), "end-of-stream", &flow);
  }

  /// Labels each packet with its position in display order.
  void feed_clip(const Launch& launch, const std::string& clip,
                 const char* type = "video/x-libavcodec") const {
    AVFormatContext* opened = nullptr;
    ASSERT_EQ(avformat_open_input(&opened, (folder / clip).c_str(), nullptr, nullptr), 0);
    const std::unique_ptr<AVFormatContext, void (*)(AVFormatContext*)> file{
        opened, [](AVFormatContext* context) { avformat_close_input(&context); }};
    ASSERT_GE(avformat_find_stream_info(opened, nullptr), 0);
    const AVStream& stream = *opened->streams[0];
    const auto caps = gst::adopt(gst_caps_from_string(type));
    describe(*stream.codecpar, caps.get());
    Packets packets;
    for (const auto packet = codecs::allocated(av_packet_alloc()); av_read_frame(opened, packet.get()) == 0;
         av_packet_unref(packet.get())) {
      std::size_t size = 0;
      const std::uint8_t* palette = av_packet_get_side_data(packet.get(), AV_PKT_DATA_PALETTE, &size);
      set_bytes(caps.get(), "palette", palette, size);
      GstBuffer* buffer = packets.emplace_back(gst_buffer_new_memdup(packet->data, packet->size)).get();
      const std::int64_t place = av_rescale_q(packet->pts, stream.time_base, {1, 25});
      buffer->pts = place * frame_time;
      add_label(buffer, place);
      GST_BUFFER_FLAG_SET(buffer, (packet->flags & AV_PKT_FLAG_KEY) != 0 ? 0 : GST_BUFFER_FLAG_DELTA_UNIT);
    }
    feed(launch, caps.get(), packets);
  }

  /// Decodes one packet, and gives its picture.
  std::string decode(const std::string& fields, const std::string& packet) {
    Launch launch{line()};
    on_frames(launch, [&](GstBuffer* frame) { flags = GST_BUFFER_FLAGS(frame); });
    feed(launch, fields, packet);
    end(launch);
    expect_all_pooled(launch, 1);
    shown = format_out(launch);
    return contents_of(folder / "ours");
  }

  GstVideoInfo shown{};
  guint flags = 0;
};

struct CodedClip {
  const char* name;
  const char* encoding;
  /// The expected output format, by FFmpeg's name for it.
  const char* format;
  const char* type = "video/x-libavcodec";
};

class AnyCodec : public LeanLibavcodec, public testing::WithParamInterface<CodedClip> {};

TEST_P(AnyCodec, MatchesFfmpegAndKeepsTimestampsAndMetas) {
  const CodedClip& clip = GetParam();
  ffmpeg(std::string{"-f lavfi -i testsrc2=size=176x144:rate=25 -frames:v 7 "} + clip.encoding + " " +
         clip.name);
  Launch launch{line()};
  int place = 0;
  on_frames(launch, [&](GstBuffer* frame) {
    EXPECT_EQ(frame->pts, place * frame_time);
    EXPECT_EQ(label_of(frame), place++);
  });
  feed_clip(launch, clip.name, clip.type);
  end(launch);
  expect_all_pooled(launch, 7);
  EXPECT_TRUE(launch.warnings.empty());
  ffmpeg(std::string{"-i "} + clip.name +
         " -sws_flags bicubic+bitexact+accurate_rnd+full_chroma_int+full_chroma_inp -pix_fmt " + clip.format +
         " -f rawvideo theirs");
  EXPECT_TRUE(contents_of(folder / "ours") == contents_of(folder / "theirs"));
}

INSTANTIATE_TEST_SUITE_P(
    All, AnyCodec,
    testing::Values(
        CodedClip{"a.mov", "-c:v prores_ks -pix_fmt yuva444p10le", "yuv444p12le"},
        CodedClip{"a.mov", "-c:v dnxhd -profile:v dnxhr_lb -s 256x120 -pix_fmt yuv422p", "yuv422p"},
        CodedClip{"a.avi", "-c:v mjpeg", "yuvj420p"},
        CodedClip{"a.dv", "-s 720x576 -pix_fmt yuv411p", "yuv422p"},
        CodedClip{"a.flv", "-c:v flv", "yuv420p"}, CodedClip{"a.wmv", "-c:v wmv2", "yuv420p"},
        CodedClip{"a.ogv", "-c:v libtheora", "yuv420p"},
        CodedClip{"a.mkv", "-c:v ffv1 -pix_fmt yuv410p", "yuv420p"},
        CodedClip{"a.mov", "-c:v png -pix_fmt rgb48be", "gbrp12le"}, CodedClip{"a.gif", "", "gbrp"},
        CodedClip{"a.avi", "-c:v rawvideo -pix_fmt bgr24 -flipped_raw_rgb 1", "gbrp"},
        CodedClip{"a.avi", "-c:v rawvideo -pix_fmt pal8", "gbrp"},
        CodedClip{"a.mov", "-c:v v210", "yuv422p10le"},
        CodedClip{"a.webm", "-c:v libvpx-vp9 -cpu-used 8 -deadline realtime -pix_fmt yuv440p", "yuv444p"},
        CodedClip{"a.mkv", "-c:v libx264 -preset superfast -x264-params b-adapt=0", "yuv420p"},
        CodedClip{"a.mkv", "-c:v mpeg2video -bf 2", "yuv420p"},
        CodedClip{"a.mp4", "-c:v mpeg4 -bf 2", "yuv420p",
                  "video/mpeg,mpegversion=4,systemstream=false,parsed=true"}));

TEST_F(LeanLibavcodec, FollowsAChangeOfCodecOrCodecData) {
  const std::string source = "-f lavfi -i testsrc2=size=64x48:rate=25:duration=0.12 ";
  ffmpeg(source + "-c:v mpeg4 1.mp4 -c:v mpeg4 -s 96x64 2.mp4 -c:v ffv1 3.mkv -c:v ffv1 -s 96x64 4.mkv");
  ffmpeg(
      "-i 1.mp4 -i 2.mp4 -i 3.mkv -i 4.mkv -map 0 -f rawvideo 1 -map 1 -f rawvideo 2 -map 2 -f rawvideo 3 "
      "-map 3 -f rawvideo 4");
  Launch launch{line()};
  launch.set_state(GST_STATE_PLAYING);
  for (const char* clip : {"1.mp4", "2.mp4"}) {
    feed_clip(launch, clip, "video/mpeg,mpegversion=4,systemstream=false,parsed=true");
  }
  feed_clip(launch, "3.mkv");
  feed_clip(launch, "4.mkv");
  end(launch);
  expect_all_pooled(launch, 12);
  EXPECT_TRUE(contents_of(folder / "ours") == contents_of(folder / "1") + contents_of(folder / "2") +
                                                  contents_of(folder / "3") + contents_of(folder / "4"));
}

TEST_F(LeanLibavcodec, UpsamplesChromaByFieldAndUsesTheContainersFieldOrder) {
  std::string chroma;
  for (int row = 0; row < 8; ++row) {
    chroma.append(16, row % 2 == 0 ? 'a' : 'z');
  }
  const std::string raw =
      "codec=rawvideo,width=16,height=16,pixel-format=yuv440p,interlace-mode=interleaved,field-order=";
  const std::string luma(256, 'y');
  constexpr guint both = GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF;
  EXPECT_EQ(decode(raw + "top-field-first", luma + chroma + chroma),
            luma + chroma + chroma + chroma + chroma);
  EXPECT_EQ(flags & both, both);
  (void)decode(raw + "bottom-field-first", luma + chroma + chroma);
  EXPECT_EQ(flags & both, GST_VIDEO_BUFFER_FLAG_INTERLACED);
}

TEST_F(LeanLibavcodec, KeepsSampleValuesAndSignalsTheirRange) {
  const std::string raw = "codec=rawvideo,width=16,height=16,pixel-format=";
  EXPECT_EQ(decode(raw + "yuvj411p,colorimetry=bt709", std::string(384, 3)), std::string(512, 3));
  EXPECT_EQ(shown.colorimetry.range, GST_VIDEO_COLOR_RANGE_0_255);
  EXPECT_EQ(shown.colorimetry.matrix, GST_VIDEO_COLOR_MATRIX_BT709);
  EXPECT_EQ(decode(raw + "rgb0,colorimetry=bt709", std::string(1024, 3)), std::string(768, 3));
  EXPECT_EQ(shown.colorimetry.range, GST_VIDEO_COLOR_RANGE_0_255);

  std::string grey(512, 1);
  for (int sample = 0; sample < 128; ++sample) {
    grey += {0, 2};
  }
  EXPECT_EQ(decode(raw + "gray10le", std::string(512, 1)), grey);
  EXPECT_EQ(shown.colorimetry.range, GST_VIDEO_COLOR_RANGE_0_255);
  EXPECT_EQ(decode(raw + "gray10le,colorimetry=bt709", std::string(512, 1)), grey);
  EXPECT_EQ(shown.colorimetry.range, GST_VIDEO_COLOR_RANGE_16_235);
}

TEST_F(LeanLibavcodec, RefusesWhatItCannotDecode) {
  for (const char* fields :
       {"codec=none-such", "codec=aac", "codec=rawvideo,pixel-format=gray,width=16400,height=1"}) {
    Launch launch{line()};
    feed(launch, fields, std::string(16400, 0));
    end(launch);
    EXPECT_FALSE(launch.finish());
    EXPECT_EQ(launch.error.code, "input_unsupported") << fields;
  }
}

TEST(DecodedFormat, KeepsBitDepthAndChromaResolution) {
  const std::map<std::string, std::string> formats{{"nv12", "I420"},
                                                   {"yuva420p", "I420"},
                                                   {"yuv420p9le", "I420_10LE"},
                                                   {"uyvy422", "Y42B"},
                                                   {"yuv422p16be", "I422_12LE"},
                                                   {"yuv440p10le", "Y444_10LE"},
                                                   {"monow", "GRAY8"},
                                                   {"ya8", "GRAY8"},
                                                   {"gray16be", "I420_12LE"},
                                                   {"rgb555le", "GBR"},
                                                   {"x2rgb10le", "GBR_10LE"},
                                                   {"gbrpf32le", "GBR_12LE"},
                                                   {"xyz12le", "GBR_12LE"},
                                                   {"bayer_rggb16le", "GBR_12LE"},
                                                   {"vaapi", "UNKNOWN"},
                                                   {"none", "UNKNOWN"}};
  for (const auto& [from, to] : formats) {
    EXPECT_EQ(gst_video_format_get_info(codecs::decoded_format(av_get_pix_fmt(from.c_str())))->name, to)
        << from;
  }
}

}  // namespace
}  // namespace tidepool::test
