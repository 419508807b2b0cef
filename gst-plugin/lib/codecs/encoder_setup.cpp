#include "gst-plugin/lib/codecs/encoder_setup.h"

#include <array>
#include <map>

#include <fmt/core.h>
extern "C" {
#include <libavutil/opt.h>
}

#include "gst-plugin/lib/needs/x265.h"
#include "pool/backends/host/system.h"

namespace tidepool::codecs {
namespace {

/// libavcodec's options, by name.
using Options = std::map<std::string, std::string>;

constexpr std::array speed_names{"ultrafast", "superfast", "veryfast", "faster",   "fast",
                                 "medium",    "slow",      "slower",   "veryslow", "placebo"};

/// A library's own settings, as `name=value:name=value`.
class Parameters {
 public:
  template <class T>
  void add(const char* name, const T& value) {
    text_ += fmt::format("{}{}={}", text_.empty() ? "" : ":", name, value);
  }
  template <class T>
  void add(const char* name, const std::optional<T>& value) {
    if (value) {
      add(name, *value);
    }
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// `decimal` gives chromaticities and candelas, in place of the units of H.264 and HEVC.
std::optional<std::string> mastering_display(const GstCaps* caps, bool decimal) {
  GstVideoMasteringDisplayInfo info;
  if (gst_video_mastering_display_info_from_caps(&info, caps) == FALSE) {
    return std::nullopt;
  }
  const auto pair = [&](double first, double second, double unit) {
    return decimal ? fmt::format("({:.5f},{:.5f})", first / unit, second / unit)
                   : fmt::format("({:.0f},{:.0f})", first, second);
  };
  const auto point = [&](const GstVideoMasteringDisplayInfoCoordinates& at) {
    return pair(at.x, at.y, 50'000);
  };
  return fmt::format(
      "G{}B{}R{}WP{}L{}", point(info.display_primaries[1]), point(info.display_primaries[2]),
      point(info.display_primaries[0]), point(info.white_point),
      pair(info.max_display_mastering_luminance, info.min_display_mastering_luminance, 10'000));
}

std::optional<std::string> light_level(const GstCaps* caps) {
  GstVideoContentLightLevel level;
  return gst_video_content_light_level_from_caps(&level, caps) == FALSE
             ? std::nullopt
             : std::optional{
                   fmt::format("{},{}", level.max_content_light_level, level.max_frame_average_light_level)};
}

std::size_t step_of(const EncoderSettings& settings) { return static_cast<std::size_t>(settings.speed); }

Options x264(const EncoderSettings& settings, const GstCaps* caps) {
  Parameters own;
  own.add("rc-lookahead", settings.lookahead);
  // The two fastest presets switch off the only user of the lookahead.
  own.add("mbtree", settings.lookahead ? std::optional{*settings.lookahead > 0 ? 1 : 0} : std::nullopt);
  own.add("bframes", settings.b_frames);
  own.add("ref", settings.ref_frames);
  own.add("mastering-display", mastering_display(caps, false));
  own.add("cll", light_level(caps));
  return {{"preset", speed_names.at(step_of(settings))},
          {"forced-idr", "1"},
          {"threads", std::to_string(settings.threads.value_or(host::usable_cpus() * 3 / 2))},
          {"x264-params", own.text()}};
}

Options x265(const EncoderSettings& settings, const GstVideoInfo& format, const GstCaps* caps) {
  const std::uint32_t threads = settings.threads.value_or(host::usable_cpus());
  const gst::StreamFacts stream{static_cast<std::uint32_t>(format.width),
                                static_cast<std::uint32_t>(format.height)};
  Parameters own;
  own.add("log-level", "none");
  own.add("pools", threads);
  own.add("frame-threads", gst::X265Settings{.threads = threads}.frames_at_once(stream));
  own.add("rc-lookahead", settings.lookahead);
  own.add("bframes", settings.b_frames);
  own.add("ref", settings.ref_frames);
  own.add("master-display", mastering_display(caps, false));
  own.add("max-cll", light_level(caps));
  return {{"preset", speed_names.at(step_of(settings))}, {"forced-idr", "1"}, {"x265-params", own.text()}};
}

Options svt_av1(const EncoderSettings& settings, const GstCaps* caps) {
  constexpr std::array presets{12, 11, 10, 9, 8, 7, 6, 5, 3, 1};
  Parameters own;
  own.add("lp", settings.threads.value_or(host::usable_cpus()));
  own.add("lookahead", settings.lookahead);
  own.add("mastering-display", mastering_display(caps, true));
  own.add("content-light", light_level(caps));
  return {{"preset", std::to_string(presets.at(step_of(settings)))}, {"svtav1-params", own.text()}};
}

Options vpx_vp9(const EncoderSettings& settings) {
  constexpr std::array cpu_used{8, 6, 5, 4, 3, 2, 1, 1, 0, 0};
  constexpr std::uint32_t longest_lag = 25;
  return {{"deadline", settings.speed <= Speed::superfast ? "realtime" : "good"},
          {"cpu-used", std::to_string(cpu_used.at(step_of(settings)))},
          {"row-mt", "1"},
          {"threads", std::to_string(settings.threads.value_or(host::usable_cpus()))},
          {"lag-in-frames", std::to_string(settings.lookahead.value_or(longest_lag))}};
}

Options options_for(Library library, const EncoderSettings& settings, const GstVideoInfo& format,
                    const GstCaps* caps) {
  switch (library) {
    case Library::x264:
      return x264(settings, caps);
    case Library::x265:
      return x265(settings, format, caps);
    case Library::svt_av1:
      return svt_av1(settings, caps);
    default:
      return vpx_vp9(settings);
  }
}

void add_rate_control(Library library, const EncoderSettings& settings, Options& options) {
  constexpr std::array default_quality{23.0, 28.0, 32.0, 32.0};
  constexpr std::uint32_t default_keyframe_interval = 250;
  const auto bits = [](std::uint32_t kbps) { return std::to_string(std::uint64_t{kbps} * 1000); };
  options["g"] = std::to_string(settings.keyframe_interval.value_or(default_keyframe_interval));
  options["b"] = bits(settings.bitrate_kbps.value_or(0));
  if (!settings.bitrate_kbps) {
    options["crf"] =
        fmt::format("{}", settings.quality.value_or(default_quality.at(static_cast<std::size_t>(library))));
  }
  if (const auto ceiling = settings.constant_bitrate ? settings.bitrate_kbps : settings.max_bitrate_kbps) {
    options["maxrate"] = options["bufsize"] = bits(*ceiling);
    options["minrate"] = bits(settings.constant_bitrate ? *ceiling : 0);
  }
}

void describe_frames(const GstVideoInfo& format, AVCodecContext& context) {
  context.width = format.width;
  context.height = format.height;
  context.pix_fmt = pixel_format(GST_VIDEO_INFO_FORMAT(&format));
  context.sample_aspect_ratio = {format.par_n, format.par_d};
  context.framerate = format.fps_n > 0 ? AVRational{format.fps_n, format.fps_d} : AVRational{25, 1};
  context.time_base = format.fps_n > 0 ? av_inv_q(context.framerate) : AVRational{1, 1000};
  const GstVideoColorimetry& colour = format.colorimetry;
  context.colorspace = static_cast<AVColorSpace>(gst_video_color_matrix_to_iso(colour.matrix));
  context.color_primaries = static_cast<AVColorPrimaries>(gst_video_color_primaries_to_iso(colour.primaries));
  context.color_trc =
      static_cast<AVColorTransferCharacteristic>(gst_video_transfer_function_to_iso(colour.transfer));
  context.color_range = colour.range == GST_VIDEO_COLOR_RANGE_0_255 ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  context.chroma_sample_location =
      format.chroma_site == GST_VIDEO_CHROMA_SITE_COSITED ? AVCHROMA_LOC_TOPLEFT : AVCHROMA_LOC_UNSPECIFIED;
}

}  // namespace

Result<AvOwned<AVCodecContext>> open_encoder(Library library, const EncoderSettings& settings,
                                             const GstVideoInfo& format, const GstCaps* caps) {
  constexpr std::array names{"libx264", "libx265", "libsvtav1", "libvpx-vp9"};
  const char* name = names.at(static_cast<std::size_t>(library));
  const AVCodec* codec = avcodec_find_encoder_by_name(name);
  if (codec == nullptr) {
    return fail(errc::engine_unavailable, fmt::format("libavcodec was built without {}", name));
  }
  auto context = quiet_context(codec);
  describe_frames(format, *context);
  Options options = options_for(library, settings, format, caps);
  add_rate_control(library, settings, options);
  for (const auto& [option, value] : options) {
    if (av_opt_set(context.get(), option.c_str(), value.c_str(), AV_OPT_SEARCH_CHILDREN) < 0) {
      return fail(errc::unsupported_setting, fmt::format("{} does not take {}={}", name, option, value));
    }
  }
  const int status = avcodec_open2(context.get(), codec, nullptr);
  if (status == AVERROR(ENOMEM)) {
    return fail(av_error(status, fmt::format("{} cannot start", name)));
  }
  if (status < 0) {
    return fail(errc::unsupported_setting,
                fmt::format("{} refuses these settings for {}x{} {}", name, format.width, format.height,
                            GST_VIDEO_INFO_NAME(&format)));
  }
  return context;
}

}  // namespace tidepool::codecs
