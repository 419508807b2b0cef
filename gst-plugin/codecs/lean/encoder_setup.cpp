#include "gst-plugin/codecs/lean/encoder_setup.h"

#include <array>
#include <map>

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>
extern "C" {
#include <libavutil/cpu.h>
#include <libavutil/opt.h>
}

#include "gst-plugin/support/encoder_versions.h"
#include "gst-plugin/support/ffmpeg_versions.h"
#include "pool/backends/host/huge_pages.h"

namespace tidepool::codecs {
namespace {

/// libavcodec's options, by name.
using AvOptionMap = std::map<std::string, std::string>;

/// Builds a library's private parameter string, `name=value:name=value`.
class LibraryParameters {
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

/// With `decimal`, the values are chromaticities and candelas instead of the integer units of H.264 and HEVC.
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

std::size_t speed_index(const EncoderChoices& chosen) { return static_cast<std::size_t>(chosen.speed); }

/// The AVX-512 macroblock-tree code of x264 0.164 processes eight macroblocks at a time without masking those
/// past the end of a row. After the last row it reads stale memory, which then affects the quantisers.
bool x264_would_read_stale_memory(const EncoderChoices& chosen, int width) {
  const int macroblocks = (width + 15) / 16;
  return chosen.lookahead > 0 && macroblocks % 8 != 0 && (av_get_cpu_flags() & AV_CPU_FLAG_AVX512) != 0;
}

AvOptionMap x264(const EncoderChoices& chosen, int width, const GstCaps* caps) {
  LibraryParameters own;
  own.add("rc-lookahead", chosen.lookahead);
  // The two fastest presets turn off mbtree, and without it the lookahead has no effect.
  own.add("mbtree", chosen.lookahead > 0 ? 1 : 0);
  if (x264_would_read_stale_memory(chosen, width)) {
    own.add("asm", "AVX2");
  }
  own.add("sync-lookahead", chosen.sync_lookahead);
  own.add("bframes", chosen.b_frames);
  own.add("ref", chosen.ref_frames);
  if (!chosen.scene_cut) {
    own.add("scenecut", 0);
  }
  // x264 labels a stream with the lowest profile that has the tools in use. Setting the tools that tell the
  // profiles apart therefore gives exactly the one asked for, at any speed.
  if (chosen.profile != H264Profile::automatic) {
    own.add("cabac", chosen.profile == H264Profile::baseline ? 0 : 1);
    own.add("8x8dct", chosen.profile == H264Profile::high ? 1 : 0);
  }
  if (chosen.profile == H264Profile::baseline) {
    own.add("weightp", 0);
  }
  own.add("mastering-display", mastering_display(caps, false));
  own.add("cll", light_level(caps));
  return {{"preset", name_of(chosen.speed)},
          {"forced-idr", "1"},
          {"threads", std::to_string(chosen.threads)},
          {"x264-params", own.text()}};
}

AvOptionMap x265(const EncoderChoices& chosen, const GstCaps* caps) {
  LibraryParameters own;
  own.add("log-level", "none");
  own.add("pools", chosen.threads);
  own.add("frame-threads", chosen.frame_threads);
  own.add("rc-lookahead", chosen.lookahead);
  own.add("bframes", chosen.b_frames);
  own.add("ref", chosen.ref_frames);
  if (!chosen.scene_cut) {
    own.add("scenecut", 0);
    own.add("open-gop", 0);
  }
  own.add("master-display", mastering_display(caps, false));
  own.add("max-cll", light_level(caps));
  return {{"preset", name_of(chosen.speed)}, {"forced-idr", "1"}, {"x265-params", own.text()}};
}

AvOptionMap svt_av1(const EncoderChoices& chosen, const GstCaps* caps) {
  constexpr std::array presets{12, 11, 10, 9, 8, 7, 6, 5, 3, 1};
  LibraryParameters own;
  own.add("lp", svt::has_levels() ? svt::level_for(chosen.threads) : chosen.threads);
  own.add("hierarchical-levels", 4);
  // SVT-AV1's `lookahead` includes the group being coded and the temporal filter's frames, and is rounded to
  // whole groups.
  const std::uint32_t groups = chosen.lookahead / av1_group_frames;
  own.add("lookahead", groups == 0 ? 0 : (groups + 1) * (av1_group_frames + 1) + 4);
  if (chosen.mode == RateMode::cbr) {
    // SVT-AV1 turns CBR into VBR unless the prediction structure is low-delay.
    own.add("pred-struct", 1);
    own.add("rc", 2);
  } else if (chosen.mode == RateMode::quality) {
    own.add("enable-force-key-frames", 1);
    own.add("mbr-overshoot-pct", 0);
  }
  if (!chosen.scene_cut) {
    constexpr int closed_key_frames = 2;
    own.add("scd", 0);
    own.add("irefresh-type", closed_key_frames);
  }
  own.add("mastering-display", mastering_display(caps, true));
  own.add("content-light", light_level(caps));
  // Without `err_detect=explode`, libavcodec ignores a parameter that SVT-AV1 does not know.
  return {{"preset", std::to_string(presets.at(speed_index(chosen)))},
          {"svtav1-params", own.text()},
          {"err_detect", "explode"}};
}

AvOptionMap vpx_vp9(const EncoderChoices& chosen) {
  constexpr std::array cpu_used{8, 6, 5, 4, 3, 2, 1, 1, 0, 0};
  AvOptionMap options{{"deadline", chosen.speed <= SpeedPreset::superfast ? "realtime" : "good"},
                      {"cpu-used", std::to_string(cpu_used.at(speed_index(chosen)))},
                      {"row-mt", "1"},
                      {"threads", std::to_string(chosen.threads)},
                      {"lag-in-frames", std::to_string(chosen.lookahead)}};
  // In real-time mode, libvpx 1.12 packs each tile column on its own thread, into a buffer of one byte for
  // each pixel of the frame. Half a frame of noise at a low quantiser overflows that buffer, but a quarter
  // does not, so frames that would get two columns get one.
  constexpr std::uint32_t widest_with_two_columns = 960;
  if (chosen.speed <= SpeedPreset::superfast && chosen.format.width <= widest_with_two_columns) {
    options.emplace("tile-columns", "0");
  }
  if (!chosen.scene_cut) {
    options["keyint_min"] = std::to_string(chosen.keyframe_interval);
  }
  return options;
}

AvOptionMap options_for(const EncoderChoices& chosen, int width, const GstCaps* caps) {
  switch (chosen.library) {
    case EncoderLibrary::x264:
      return x264(chosen, width, caps);
    case EncoderLibrary::x265:
      return x265(chosen, caps);
    case EncoderLibrary::svt_av1:
      return svt_av1(chosen, caps);
    default:
      return vpx_vp9(chosen);
  }
}

void add_rate_control(const EncoderChoices& chosen, AvOptionMap& options) {
  const auto bits = [](std::uint32_t kbps) { return std::to_string(std::uint64_t{kbps} * 1000); };
  options["g"] = std::to_string(chosen.keyframe_interval);
  options["b"] = bits(chosen.bitrate_kbps);
  if (chosen.mode == RateMode::quality) {
    options["crf"] = fmt::format("{}", chosen.quality);
  }
  if (chosen.max_bitrate_kbps > 0 && chosen.library == EncoderLibrary::vpx_vp9) {
    // In libvpx's constrained quality mode, the bitrate is the ceiling.
    options["b"] = bits(chosen.max_bitrate_kbps);
  } else if (chosen.max_bitrate_kbps > 0) {
    options["maxrate"] = options["bufsize"] = bits(chosen.max_bitrate_kbps);
  } else if (chosen.mode == RateMode::cbr) {
    options["bufsize"] = options["b"];
    // SVT-AV1 rejects a maximum rate that equals the bitrate.
    options["minrate"] = options["maxrate"] = chosen.library == EncoderLibrary::svt_av1 ? "0" : options["b"];
  }
}

void describe_frames(const GstVideoInfo& format, AVRational rate, AVCodecContext& context) {
  context.width = format.width;
  context.height = format.height;
  context.pix_fmt = pixel_format(GST_VIDEO_INFO_FORMAT(&format));
  context.sample_aspect_ratio = {format.par_n, format.par_d};
  // With a variable frame rate, a finer time base lets the libraries that use timestamps see each frame's
  // duration.
  constexpr int varying_ticks = 40;
  ffmpeg::set_frame_rate(context, rate, format.fps_n > 0 ? 1 : varying_ticks);
  const GstVideoColorimetry& colour = format.colorimetry;
  context.colorspace = static_cast<AVColorSpace>(gst_video_color_matrix_to_iso(colour.matrix));
  context.color_primaries = static_cast<AVColorPrimaries>(gst_video_color_primaries_to_iso(colour.primaries));
  context.color_trc =
      static_cast<AVColorTransferCharacteristic>(gst_video_transfer_function_to_iso(colour.transfer));
  context.color_range = colour.range == GST_VIDEO_COLOR_RANGE_0_255 ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  context.chroma_sample_location =
      format.chroma_site == GST_VIDEO_CHROMA_SITE_COSITED ? AVCHROMA_LOC_TOPLEFT : AVCHROMA_LOC_UNSPECIFIED;
}

/// Opens an encoder without the calling thread's CAP_SYS_NICE, so that the threads that it starts can never
/// raise their priority. As root, SVT-AV1 1.4 would give them and this thread the highest real-time priority.
int open_at_ordinary_priority(AVCodecContext& context, const AVCodec* codec) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> held{};
  const bool known = ::syscall(SYS_capget, &header, held.data()) == 0;
  auto lowered = held;
  lowered[0].effective &= ~(1U << unsigned{CAP_SYS_NICE});
  const bool dropped = known && lowered[0].effective != held[0].effective &&
                       ::syscall(SYS_capset, &header, lowered.data()) == 0;
  const int status = avcodec_open2(&context, codec, nullptr);
  if (dropped) {
    ::syscall(SYS_capset, &header, held.data());
  }
  return status;
}

}  // namespace

Result<AvPtr<AVCodecContext>> open_encoder(const EncoderChoices& chosen, const GstVideoInfo& format,
                                           AVRational rate, const GstCaps* caps) {
  constexpr std::array names{"libx264", "libx265", "libsvtav1", "libvpx-vp9"};
  const char* name = names.at(static_cast<std::size_t>(chosen.library));
  const AVCodec* codec = avcodec_find_encoder_by_name(name);
  if (codec == nullptr) {
    return fail(errc::engine_unavailable, fmt::format("libavcodec was built without {}", name));
  }
  auto context = quiet_context(codec);
  describe_frames(format, rate, *context);
  AvOptionMap options = options_for(chosen, format.width, caps);
  add_rate_control(chosen, options);
  for (const auto& [option, value] : options) {
    if (av_opt_set(context.get(), option.c_str(), value.c_str(), AV_OPT_SEARCH_CHILDREN) < 0) {
      return fail(errc::unsupported_setting, fmt::format("{} does not take {}={}", name, option, value));
    }
  }
  int status = 0;
  const auto open = [&] { status = open_at_ordinary_priority(*context, codec); };
  // x264 asks for huge pages for each thread's bitstream buffer and tables, of which it touches little. The
  // frames that it allocates later keep theirs.
  if (chosen.library == EncoderLibrary::x264) {
    host::without_huge_pages(open);
  } else {
    open();
  }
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
