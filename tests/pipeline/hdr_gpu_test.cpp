// Runs on the emulated render node, behind tests/support/va-disguise. It tests what the driver and the tone
// mapper are given, and how much memory that takes, but not pixels or speed.
#include <mutex>

#include <gst/gst.h>

#include "tests/pipeline/clips.h"
#include "tests/support/gpu_bytes.h"
#include "tests/support/va-disguise/disguise.h"

namespace tidepool::test {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Collects the caps that reach any `leantonemap` of this process.
class ToneMapperInputs {
 public:
  ToneMapperInputs() {
    gst_init(nullptr, nullptr);
    g_type_class_ref(GST_TYPE_BIN);
    signal_ = g_signal_lookup("element-added", GST_TYPE_BIN);
    hook_ = g_signal_add_emission_hook(signal_, 0, on_added, this, nullptr);
  }
  ToneMapperInputs(const ToneMapperInputs&) = delete;
  ToneMapperInputs& operator=(const ToneMapperInputs&) = delete;
  ~ToneMapperInputs() { g_signal_remove_emission_hook(signal_, hook_); }

  /// Each format since the last call: its pixels, size, colorimetry, mastering display and light level.
  std::vector<std::string> take() {
    const std::scoped_lock lock{mutex_};
    return std::exchange(formats_, {});
  }

 private:
  static gboolean on_added(GSignalInvocationHint* /*hint*/, guint /*count*/, const GValue* values,
                           gpointer self) {
    auto* element = static_cast<GstElement*>(g_value_get_object(&values[1]));
    if (G_OBJECT_TYPE_NAME(element) == "GstLeanToneMap"s) {
      gst_pad_add_probe(static_cast<GstPad*>(element->sinkpads->data), GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                        on_event, self, nullptr);
    }
    return TRUE;
  }

  static GstPadProbeReturn on_event(GstPad* /*pad*/, GstPadProbeInfo* info, gpointer data) {
    if (GST_EVENT_TYPE(info->data) != GST_EVENT_CAPS) {
      return GST_PAD_PROBE_OK;
    }
    GstCaps* caps = nullptr;
    gst_event_parse_caps(GST_PAD_PROBE_INFO_EVENT(info), &caps);
    std::string format;
    for (const char* name :
         {"format", "width", "height", "colorimetry", "mastering-display-info", "content-light-level"}) {
      if (const GValue* value = gst_structure_get_value(gst_caps_get_structure(caps, 0), name)) {
        format += format.empty() ? "" : " ";
        format +=
            G_VALUE_HOLDS_INT(value) ? std::to_string(g_value_get_int(value)) : g_value_get_string(value);
      }
    }
    auto& self = *static_cast<ToneMapperInputs*>(data);
    const std::scoped_lock lock{self.mutex_};
    self.formats_.push_back(format);
    return GST_PAD_PROBE_OK;
  }

  guint signal_ = 0;
  gulong hook_ = 0;
  std::mutex mutex_;
  std::vector<std::string> formats_;
};

class HdrClips : public Clips {
 protected:
  static constexpr const char* mastering =
      ":master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=1234,"
      "321";
  static constexpr const char* hdr10_colours =
      " bt2100-pq 34000:16000:13250:34500:7500:3000:15635:16450:10000000:50 1234:321";
  static constexpr std::uint64_t frames = 10;

  HdrClips() {
    skip_without_ffmpeg_parts("zscale");
    make_hevc("hdr10.mp4", "smpte2084", mastering);
    reset_requests();
  }

  static void reset_requests() {
    VaRequests& requests = *va_requests();
    requests.rotated_pictures = requests.recoloured_pictures = requests.tone_mapped_pictures = 0;
    requests.images_left = UINT_MAX;
  }

  void make_hevc(const std::string& name, const std::string& transfer, const std::string& options = "",
                 const std::string& size = "640x360") const {
    const std::string colours =
        transfer == "bt709" ? "bt709:color_primaries=bt709" : "bt2020nc:color_primaries=bt2020";
    make(name, "-f lavfi -i color=duration=0.4:size=" + size + " -vf setparams=color_trc=" + transfer +
                   ":colorspace=" + colours +
                   " -pix_fmt yuv420p10le -c:v libx265 -preset ultrafast -x265-params 'log-level=none" +
                   options + "'");
  }

  [[nodiscard]] std::vector<Overlay> logo() const {
    make("-y logo.png", "-f lavfi -i smptebars=size=64x48 -frames:v 1");
    return {{folder / "logo.png"}};
  }

  [[nodiscard]] Job on(Engine engine, const std::string& input, const VideoSettings& video = {}) const {
    return {folder / input, engine, {{folder / "out.mkv", video, true}}};
  }

  /// Runs a job in a budget of just its floor. Every frame must come out, within that much of the GPU's
  /// memory.
  static Effective run_within_floor(const Job& job) {
    const JobPlan plan = must(plan_job(job));
    expect_explained(plan);
    const Demand floor = plan.memory.floor();
    Limits limits{floor[Domain::host()]};
    for (const auto& [domain, bytes] : floor) {
      limits.device = domain.is_host() ? limits.device : bytes;
    }
    const std::uint64_t most = gpu_bytes() + limits.device.count();
    const Report report = must(run_job(plan, {.budget = Budget{limits}, .on_progress = [&](const Progress&) {
                                                EXPECT_LE(gpu_bytes(), most);
                                              }}));
    EXPECT_THAT(report.warnings, are_warnings());
    EXPECT_EQ(report.outputs.at(0).frames, frames);
    return plan.effective;
  }

  /// A file's colour description, and the NAL units of its first frame that are not slices.
  [[nodiscard]] std::string colours_of(const std::string& file) const {
    return streams(file, "color_space,color_transfer,color_primaries") +
           shell("ffprobe -v quiet -show_streams " + file + "; ffmpeg -nostdin -i " + file +
                 " -frames:v 1 -c copy -bsf:v filter_units=pass_types='6-8|32-40',trace_headers -f null - "
                 "2>&1");
  }
  static auto is_sdr() {
    return AllOf(testing::StartsWith("bt709,bt709,bt709"), Not(HasSubstr("Mastering")),
                 Not(HasSubstr("ontent light")), Not(HasSubstr("max_content_light_level")));
  }
  static auto is_hdr10() {
    return AllOf(testing::StartsWith("bt2020nc,smpte2084,bt2020"),
                 testing::ContainsRegex("max_content_light_level +[01]+ = 1234"));
  }

  static void expect_refused(const Job& job,
                             const std::string& field = "/outputs/0/video/driver_tone_mapping") {
    const Error error = error_of(plan_job(job));
    EXPECT_EQ(error.code, "unsupported_setting") << error.message;
    EXPECT_EQ(error.field, field) << error.message;
  }

  ToneMapperInputs tone_mapper;
};

class HdrOnEachEngine : public HdrClips, public testing::WithParamInterface<Engine> {};

TEST_P(HdrOnEachEngine, IsTurnedAndScaledByTheGpuAndToneMappedAtTheOutputsSize) {
  make_hevc("hlg.mp4", "arib-std-b67");
  make_turned("phone.mp4", "hlg.mp4");
  EXPECT_EQ(run_within_floor(on(GetParam(), "phone.mp4", {.height = 320})).decoder, "vah265dec");
  EXPECT_THAT(tone_mapper.take(), testing::ElementsAre("P010_10LE 180 320 bt2100-hlg"));
  EXPECT_EQ(va_requests()->rotated_pictures, frames);
  EXPECT_THAT(colours_of("out.mkv"), is_sdr());
}

TEST_P(HdrOnEachEngine, MakesHdrAndSdrAndPicturesFromOneDecode) {
  Job job = on(GetParam(), "hdr10.mp4");
  job.outputs.push_back({folder / "same.mp4", {.overlays = logo()}});
  job.outputs.push_back({folder / "hdr.mkv", {.codec = Codec::hevc}});
  job.outputs.push_back({.path = folder / "poster.jpg", .video = {.height = 180}});
  EXPECT_EQ(run_within_floor(job).decoder, "vah265dec");
  // The two SDR videos share their tone mapper.
  EXPECT_THAT(tone_mapper.take(), testing::UnorderedElementsAre("P010_10LE 640 360"s + hdr10_colours,
                                                                "P010_10LE 320 180"s + hdr10_colours));
  EXPECT_THAT(colours_of("out.mkv"), is_sdr());
  EXPECT_THAT(colours_of("same.mp4"), is_sdr());
  EXPECT_THAT(colours_of("hdr.mkv"), is_hdr10());
  EXPECT_EQ(streams("same.mp4", "nb_read_packets") + streams("hdr.mkv", "nb_read_packets"), "1010");
}

TEST_P(HdrOnEachEngine, TheDriverToneMapsIfAsked) {
  for (const VideoSettings& video :
       {VideoSettings{.driver_tone_mapping = true},
        VideoSettings{.width = 320, .height = 320, .overlays = logo(), .driver_tone_mapping = true}}) {
    reset_requests();
    EXPECT_EQ(run_within_floor(on(GetParam(), "hdr10.mp4", video)).outputs.at(0).video->driver_tone_mapping,
              true);
    EXPECT_EQ(va_requests()->tone_mapped_pictures, frames);
    EXPECT_EQ(va_requests()->max_light_level, 1234);
    EXPECT_THAT(tone_mapper.take(), testing::IsEmpty());
    EXPECT_THAT(colours_of("out.mkv"), is_sdr());
  }
}

INSTANTIATE_TEST_SUITE_P(Memory, HdrOnEachEngine, testing::Values(Engine::va, Engine::vpl),
                         [](const auto& engine) { return std::string{name_of(engine.param)}; });

class HdrOnIntel : public HdrClips {};

TEST_F(HdrOnIntel, AutoDecodesOnTheGpuAndTakesTheEngineWithAFastUpload) {
  const Effective effective = must(plan_job(on(Engine::automatic, "hdr10.mp4"))).effective;
  EXPECT_EQ(effective.decoder, "vah265dec");
  EXPECT_EQ(effective.engine, Engine::vpl);
}

TEST_F(HdrOnIntel, TheGpuCropsAndAddsBordersAndLeavesTheColoursAlone) {
  run_within_floor(
      on(Engine::va, "hdr10.mp4", {.width = 320, .height = 320, .crop = Crop{.top = 20, .bottom = 20}}));
  EXPECT_EQ(va_requests()->source_region.load(), (VaRequests::Region{0, 20, 640, 320}));
  EXPECT_EQ(va_requests()->output_region.load(), (VaRequests::Region{0, 80, 320, 160}));
  EXPECT_EQ(va_requests()->recoloured_pictures, 0);
  EXPECT_THAT(tone_mapper.take(), testing::ElementsAre("P010_10LE 320 320"s + hdr10_colours));
}

TEST_F(HdrOnIntel, ColoursThatOnlyTheContainerStatesReachTheToneMapper) {
  make("vp9.webm",
       "-i hdr10.mp4 -c:v libvpx-vp9 -deadline realtime -cpu-used 8 -color_trc arib-std-b67 "
       "-vf setparams=color_trc=arib-std-b67");
  EXPECT_EQ(run_within_floor(on(Engine::va, "vp9.webm")).decoder, "vavp9dec");
  EXPECT_THAT(tone_mapper.take(), testing::ElementsAre(testing::StartsWith("P010_10LE 640 360 bt2100-hlg")));
}

TEST_F(HdrOnIntel, AnOverlayKeepsTheGpusDecoderAndTheMetadata) {
  EXPECT_EQ(
      run_within_floor(on(Engine::vpl, "hdr10.mp4", {.codec = Codec::hevc, .overlays = logo()})).decoder,
      "vah265dec");
  EXPECT_EQ(va_requests()->recoloured_pictures, 0);
  EXPECT_THAT(colours_of("out.mkv"), is_hdr10());
}

TEST_F(HdrOnIntel, AHalfTurnAloneIsNotForgotten) {
  shell(
      "ffmpeg -nostdin -v quiet -display_rotation 180 -i hdr10.mp4 -c copy over.mp4 || "
      "ffmpeg -nostdin -v error -i hdr10.mp4 -c copy -metadata:s:v rotate=180 over.mp4");
  for (const Codec codec : {Codec::h264, Codec::hevc}) {
    reset_requests();
    run_within_floor(on(Engine::va, "over.mp4", {.codec = codec}));
    EXPECT_EQ(va_requests()->rotated_pictures, frames) << name_of(codec);
  }
}

TEST_F(HdrOnIntel, CaptionsSurviveEitherToneMapper) {
  make("plain.h265", "-i hdr10.mp4 -c copy");
  const std::string sei = "\0\0\1\x4e\x01\x04\x0e\xb5\x00\x31GA94\x03\x41\xff\xfc\x94\x20\xff\x80"s;
  std::string stream = contents_of(folder / "plain.h265");
  for (std::size_t at = 0; (at = stream.find("\0\0\1"s, at)) != std::string::npos; at += 3) {
    if (static_cast<unsigned char>(stream[at + 3]) >> 1U < 32) {
      stream.insert(at, sei);
      at += sei.size();
    }
  }
  folder.write("in.h265", stream);
  for (const bool by_driver : {false, true}) {
    const Job job = on(Engine::vpl, "in.h265", {.height = 180, .driver_tone_mapping = by_driver});
    EXPECT_EQ(run_within_floor(job).decoder, "vah265dec");
    EXPECT_EQ(shell(R"(LC_ALL=C grep -aoP '\xfc\x94\x20' out.mkv | wc -l)"), "10") << by_driver;
  }
}

TEST_F(HdrOnIntel, Mpeg2WithAnOverlayIsLeftToTheCpuWhichKeepsItsCaptions) {
  make("in.m2v", "-f lavfi -i color=duration=0.4");
  EXPECT_EQ(must(plan_job(on(Engine::va, "in.m2v", {.overlays = logo()}))).effective.decoder, "leandec");
}

TEST_F(HdrOnIntel, TheSizeAndTheColoursMayChangeMidway) {
  make("first.h265", "-i hdr10.mp4 -c copy");
  make_hevc("bare.h265", "smpte2084", "", "640x480");
  make_hevc("sdr.h265", "bt709", "", "320x180");
  make_hevc("hlg.h265", "arib-std-b67");
  shell("cat first.h265 bare.h265 sdr.h265 first.h265 > in.h265; cat first.h265 hlg.h265 > to-hlg.h265");
  for (const Engine engine : {Engine::va, Engine::vpl}) {
    EXPECT_EQ(must(transcode(on(engine, "in.h265"))).outputs.at(0).frames, 4 * frames);
    EXPECT_THAT(tone_mapper.take(), AllOf(testing::Each(testing::StartsWith("P010_10LE 640 360 ")),
                                          testing::Contains(HasSubstr("bt709"))));
    reset_requests();
    EXPECT_EQ(must(transcode(on(engine, "in.h265", {.driver_tone_mapping = true}))).outputs.at(0).frames,
              4 * frames);
    EXPECT_EQ(va_requests()->tone_mapped_pictures, 3 * frames);
  }
  EXPECT_EQ(error_of(transcode(on(Engine::va, "to-hlg.h265", {.driver_tone_mapping = true}))).code,
            "input_unsupported");
}

TEST_F(HdrOnIntel, AFrameThatCannotBeReadFailsTheJob) {
  const JobPlan plan = must(plan_job(on(Engine::vpl, "hdr10.mp4")));
  va_requests()->images_left = frames;
  EXPECT_EQ(error_of(run_job(plan, {})).code, "gpu_failed");
}

TEST_F(HdrOnIntel, TheDriversToneMappingIsRefusedWhereItCannotBeHonoured) {
  make_hevc("hlg.mp4", "arib-std-b67", mastering);
  make_hevc("bare.mp4", "smpte2084", ":max-cll=1234,321");
  make("chroma.mp4",
       "-i hdr10.mp4 -pix_fmt yuv444p10le -c:v libx265 -preset ultrafast -x265-params 'log-level=none"s +
           mastering + "'");
  for (const char* input : {"hlg.mp4", "bare.mp4", "chroma.mp4"}) {
    SCOPED_TRACE(input);
    expect_refused(on(Engine::va, input, {.driver_tone_mapping = true}));
    expect_refused(on(Engine::automatic, input, {.driver_tone_mapping = true}));
  }
  expect_refused(on(Engine::va, "hdr10.mp4", {.codec = Codec::copy, .driver_tone_mapping = true}));
  Job ladder = on(Engine::software, "hdr10.mp4");
  ladder.outputs.push_back({.path = folder / "out.m3u8",
                            .renditions = {{.height = 360}, {.height = 180, .driver_tone_mapping = true}}});
  expect_refused(ladder, "/outputs/1/renditions/1/driver_tone_mapping");
}

TEST_F(HdrOnIntel, TheDriversToneMappingDoesNotConcernAVideoThatNeedsNone) {
  make_hevc("sdr.mp4", "bt709");
  for (const Job& job : {on(Engine::va, "sdr.mp4", {.driver_tone_mapping = true}),
                         on(Engine::software, "sdr.mp4", {.driver_tone_mapping = true}),
                         on(Engine::va, "hdr10.mp4", {.codec = Codec::hevc, .driver_tone_mapping = true})}) {
    EXPECT_EQ(must(plan_job(job)).effective.outputs.at(0).video->driver_tone_mapping, false);
  }
}

class HdrOnOtherDrivers : public HdrClips {};

TEST_F(HdrOnOtherDrivers, IsDecodedByTheCpu) {
  EXPECT_EQ(run_within_floor(on(Engine::va, "hdr10.mp4")).decoder, "leandec");
}

TEST_F(HdrOnOtherDrivers, IsNotToneMappedByADriverThatCannot) {
  expect_refused(on(Engine::va, "hdr10.mp4", {.driver_tone_mapping = true}));
}

}  // namespace
}  // namespace tidepool::test
