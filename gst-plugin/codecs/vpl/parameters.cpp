#include "gst-plugin/codecs/vpl/parameters.h"

#include <algorithm>
#include <array>
#include <limits>

#include <fmt/format.h>

#include "gst-plugin/codecs/vpl/rate_buffer.h"

namespace tidepool::gst::vpl {
namespace {

constexpr std::uint32_t largest_field = std::numeric_limits<mfxU16>::max();

/// A value that does not fit reads back changed, and is refused then.
mfxU16 narrow(std::uint64_t value) {
  return static_cast<mfxU16>(std::min<std::uint64_t>(value, largest_field));
}

mfxU16 tri_state(std::optional<bool> value) {
  if (!value) {
    return MFX_CODINGOPTION_UNKNOWN;
  }
  return *value ? MFX_CODINGOPTION_ON : MFX_CODINGOPTION_OFF;
}

mfxU16 method_of(const Settings& settings) {
  const bool ahead = settings.uses_lookahead_methods();
  switch (settings.rate_control) {
    case RateControl::cbr:
      return ahead ? MFX_RATECONTROL_LA_HRD : MFX_RATECONTROL_CBR;
    case RateControl::icq:
      return ahead ? MFX_RATECONTROL_LA_ICQ : MFX_RATECONTROL_ICQ;
    case RateControl::cqp:
      return MFX_RATECONTROL_CQP;
    case RateControl::vbr:
      break;
  }
  if (ahead) {
    return settings.max_bitrate_kbps ? MFX_RATECONTROL_LA_HRD : MFX_RATECONTROL_LA;
  }
  return MFX_RATECONTROL_VBR;
}

/// The runtime counts HEVC's quantiser from the lowest that the bit depth allows, which is -12 at 10 bits.
std::uint32_t quantiser_offset(const mfxInfoMFX& coding) {
  return coding.CodecId == MFX_CODEC_HEVC ? 6U * (coding.FrameInfo.BitDepthLuma - 8) : 0;
}

tl::unexpected<Error> changed(const char* name, std::uint64_t asked, std::uint64_t got) {
  const std::string instead = got == 0 ? "" : fmt::format("; it would use {}", got);
  return fail(
      errc::unsupported_setting,
      fmt::format("the GPU's encoder does not take {} {} with these settings{}", name, asked, instead), name);
}

}  // namespace

tl::unexpected<Error> no_lookahead() {
  return fail(errc::unsupported_setting, "the GPU's encoder has no lookahead with these settings",
              "lookahead");
}

mfxFrameInfo frame_info(const GstVideoInfo& format) {
  const bool deep = GST_VIDEO_INFO_FORMAT(&format) == GST_VIDEO_FORMAT_P010_10LE;
  mfxFrameInfo info{};
  info.FourCC = deep ? MFX_FOURCC_P010 : MFX_FOURCC_NV12;
  info.ChromaFormat = MFX_CHROMAFORMAT_YUV420;
  info.BitDepthLuma = info.BitDepthChroma = deep ? 10 : 8;
  info.Shift = deep ? 1 : 0;
  info.PicStruct = MFX_PICSTRUCT_PROGRESSIVE;
  info.CropW = narrow(format.width);
  info.CropH = narrow(format.height);
  info.Width = narrow(GST_ROUND_UP_16(format.width));
  info.Height = narrow(GST_ROUND_UP_16(format.height));
  info.AspectRatioW = narrow(format.par_n);
  info.AspectRatioH = narrow(format.par_d);
  // Rate control needs some rate, even where it varies.
  info.FrameRateExtN = format.fps_n > 0 ? format.fps_n : 25;
  info.FrameRateExtD = format.fps_n > 0 ? format.fps_d : 1;
  return info;
}

template <class Extension>
void Parameters::attach(Extension& extension, mfxU32 id) {
  extension.Header = {id, sizeof(Extension)};
  extensions_.push_back(&extension.Header);
  video_.ExtParam = extensions_.data();
  video_.NumExtParam = narrow(extensions_.size());
}

Parameters::Parameters(const Settings& settings, const GstVideoInfo& format)
    : asked_(settings), rate_method_(method_of(settings)) {
  constexpr std::array<mfxU32, 4> codec_ids{MFX_CODEC_AVC, MFX_CODEC_HEVC, MFX_CODEC_AV1, MFX_CODEC_VP9};
  video_.IOPattern = MFX_IOPATTERN_IN_VIDEO_MEMORY;
  video_.AsyncDepth = narrow(settings.runtime_depth());
  mfxInfoMFX& coding = video_.mfx;
  coding.CodecId = codec_ids.at(static_cast<std::size_t>(settings.codec));
  coding.FrameInfo = frame_info(format);
  coding.TargetUsage = narrow(settings.target_usage);
  coding.LowPower = tri_state(settings.low_power);
  coding.GopRefDist = settings.b_frames ? narrow(std::uint64_t{*settings.b_frames} + 1) : 0;
  coding.NumRefFrame = narrow(settings.ref_frames.value_or(0));
  coding.GopPicSize = narrow(settings.keyframe_interval.value_or(0));
  set_rate_control(format);
  if (settings.uses_enc_tools()) {
    set_enc_tools();
  }

  const bool deep = coding.FrameInfo.BitDepthLuma > 8;
  if (settings.codec == Codec::vp9) {
    coding.CodecProfile = deep ? MFX_PROFILE_VP9_2 : MFX_PROFILE_VP9_0;
    vp9_.WriteIVFHeaders = MFX_CODINGOPTION_OFF;
    attach(vp9_, MFX_EXTBUFF_VP9_PARAM);
    return;
  }
  attach(options_, MFX_EXTBUFF_CODING_OPTION2);
  set_colour(format.colorimetry);
  if (settings.codec == Codec::av1) {
    av1_.WriteIVFHeaders = MFX_CODINGOPTION_OFF;
    attach(av1_, MFX_EXTBUFF_AV1_BITSTREAM_PARAM);
    return;
  }
  // Every keyframe is a place to start from: H.264 says so with 0, and HEVC with 1.
  coding.GopOptFlag = MFX_GOP_CLOSED;
  if (settings.codec == Codec::hevc) {
    coding.IdrInterval = 1;
    coding.CodecProfile = deep ? MFX_PROFILE_HEVC_MAIN10 : MFX_PROFILE_HEVC_MAIN;
  }
}

void Parameters::set_rate_control(const GstVideoInfo& format) {
  mfxInfoMFX& coding = video_.mfx;
  coding.RateControlMethod = rate_method_;
  options_.LookAheadDepth = narrow(asked_.lookahead);
  if (asked_.rate_control == RateControl::cqp) {
    coding.QPI = coding.QPP = coding.QPB = narrow(asked_.quality + quantiser_offset(coding));
  } else if (asked_.rate_control == RateControl::icq) {
    coding.ICQQuality = narrow(asked_.quality);
  } else {
    // Rates have 16 bits and a common multiplier. The runtime keeps its buffer sizes in the same unit.
    const std::uint32_t most =
        asked_.rate_control == RateControl::cbr ? asked_.bitrate_kbps : asked_.max_bitrate_kbps.value_or(0);
    const std::uint32_t unit = std::max(asked_.bitrate_kbps, most) / (largest_field + 1) + 1;
    coding.BRCParamMultiplier = narrow(unit);
    coding.TargetKbps = narrow(asked_.bitrate_kbps / unit);
    coding.MaxKbps = narrow(most / unit);
    // Otherwise the runtime raises a rate below 1/700 of the raw one, which at 4K is 9 Mbit/s.
    if (asked_.codec == Codec::h264) {
      G_GNUC_BEGIN_IGNORE_DEPRECATIONS  // Only older runtimes do that, and newer headers say so.
          options_.BitrateLimit = MFX_CODINGOPTION_OFF;
      G_GNUC_END_IGNORE_DEPRECATIONS
      // Version 22.6 keeps to the level by itself. Version 25.1 raises the level instead, and its coded
      // buffers with it.
      if (const RateBuffer buffer = h264_rate_buffer(asked_, format);
          buffer.limited_by_level && rate_method_ != MFX_RATECONTROL_LA) {
        coding.BufferSizeInKB = narrow(buffer.size.count() / 1000 / unit);
      }
    }
  }
}

void Parameters::set_enc_tools() {
  video_.mfx.GopRefDist = narrow(std::uint64_t{enc_tools_b_frames(asked_)} + 1);
  video_.mfx.EncodedOrder = asked_.needs_frame_types() ? 1 : 0;
  // With a lookahead it is on by default, and brings in one of the tools that analyse scenes.
  options_.MBBRC = MFX_CODINGOPTION_OFF;
  attach(tools_, EncToolsConfig::id);
}

void Parameters::set_colour(const GstVideoColorimetry& colour) {
  constexpr mfxU16 unspecified_format = 5;
  signal_.VideoFormat = unspecified_format;
  signal_.VideoFullRange = colour.range == GST_VIDEO_COLOR_RANGE_0_255 ? 1 : 0;
  signal_.ColourDescriptionPresent = 1;
  signal_.ColourPrimaries = narrow(gst_video_color_primaries_to_iso(colour.primaries));
  signal_.TransferCharacteristics = narrow(gst_video_transfer_function_to_iso(colour.transfer));
  signal_.MatrixCoefficients = narrow(gst_video_color_matrix_to_iso(colour.matrix));
  attach(signal_, MFX_EXTBUFF_VIDEO_SIGNAL_INFO);
}

Result<Settings> Parameters::read_back() const {
  const mfxInfoMFX& coding = video_.mfx;
  Settings got = asked_;
  got.lookahead = asked_.codec == Codec::vp9 ? 0 : options_.LookAheadDepth;
  got.b_frames = std::max<std::uint32_t>(coding.GopRefDist, 1) - 1;
  got.ref_frames = coding.NumRefFrame;
  got.keyframe_interval = coding.GopPicSize;
  got.low_power = coding.LowPower == MFX_CODINGOPTION_ON;

  if (asked_.low_power && asked_.low_power != got.low_power) {
    return fail(
        errc::unsupported_setting,
        fmt::format("the GPU cannot encode this {} low-power mode", *asked_.low_power ? "in" : "outside"),
        "low_power");
  }
  const bool by_quality = asked_.rate_control == RateControl::icq || asked_.rate_control == RateControl::cqp;
  const bool same_method = coding.RateControlMethod == rate_method_;
  const bool tools_kept =
      tools_.lookahead_hints == MFX_CODINGOPTION_ON && tools_.rate_control == MFX_CODINGOPTION_ON;
  if (asked_.lookahead > 0 && (got.lookahead == 0 || !same_method || !tools_kept)) {
    return no_lookahead();
  }
  if (!same_method) {
    return fail(errc::unsupported_setting, "the GPU's encoder does not have that rate control",
                by_quality ? "quality" : "rate_control");
  }
  struct Check {
    const char* name;
    std::optional<std::uint32_t> asked;
    std::uint32_t got;
    std::uint32_t rounding = 0;
  };
  const std::uint32_t unit = std::max<std::uint32_t>(coding.BRCParamMultiplier, 1);
  const std::uint32_t quality =
      asked_.rate_control == RateControl::icq
          ? coding.ICQQuality
          : coding.QPP - std::min<std::uint32_t>(coding.QPP, quantiser_offset(coding));
  // H.264's buffer model stores rates to a few digits only.
  const std::uint32_t rounding = unit + asked_.bitrate_kbps / 100;
  for (const Check& check :
       {Check{"async_depth", asked_.runtime_depth(), video_.AsyncDepth},
        Check{"lookahead", asked_.lookahead, got.lookahead},
        Check{"b_frames", asked_.b_frames, *got.b_frames},
        Check{"ref_frames", asked_.ref_frames, *got.ref_frames},
        Check{"keyframe_interval", asked_.keyframe_interval, *got.keyframe_interval},
        by_quality ? Check{"quality", asked_.quality, quality}
                   : Check{"bitrate_kbps", asked_.bitrate_kbps, coding.TargetKbps * unit, rounding},
        Check{"max_bitrate_kbps", by_quality ? std::nullopt : asked_.max_bitrate_kbps, coding.MaxKbps * unit,
              rounding}}) {
    if (check.asked &&
        std::max(*check.asked, check.got) - std::min(*check.asked, check.got) > check.rounding) {
      return changed(check.name, *check.asked, check.got);
    }
  }
  return got;
}

Bytes Parameters::coded_frame_bytes() const {
  const mfxInfoMFX& coding = video_.mfx;
  // Never less than a raw frame: in some modes the runtime states no size. Pages that are not written cost
  // nothing.
  const Bytes raw = Bytes{coding.FrameInfo.Width} * coding.FrameInfo.Height * 3;
  return std::max(Bytes{coding.BufferSizeInKB} * std::max<std::uint64_t>(coding.BRCParamMultiplier, 1) * 1000,
                  raw);
}

}  // namespace tidepool::gst::vpl
