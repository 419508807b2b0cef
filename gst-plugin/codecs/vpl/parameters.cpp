#include "gst-plugin/codecs/vpl/parameters.h"

#include <algorithm>
#include <array>
#include <limits>

#include <fmt/format.h>

#include "gst-plugin/support/vpl_encoder.h"

namespace tidepool::gst::vpl {
namespace {

constexpr std::uint32_t max_field = std::numeric_limits<mfxU16>::max();

/// Clamps a value to 16 bits. `read_back` then sees that it changed, and rejects it.
mfxU16 narrow(std::uint64_t value) { return static_cast<mfxU16>(std::min<std::uint64_t>(value, max_field)); }

mfxU16 tri_state(std::optional<bool> value) {
  if (!value) {
    return MFX_CODINGOPTION_UNKNOWN;
  }
  return *value ? MFX_CODINGOPTION_ON : MFX_CODINGOPTION_OFF;
}

mfxU16 method_of(const VplSettings& settings) {
  const bool uses_la = settings.uses_lookahead_methods();
  switch (settings.rate_control) {
    case VplRateControl::cbr:
      return uses_la ? MFX_RATECONTROL_LA_HRD : MFX_RATECONTROL_CBR;
    case VplRateControl::icq:
      return uses_la ? MFX_RATECONTROL_LA_ICQ : MFX_RATECONTROL_ICQ;
    case VplRateControl::cqp:
      return MFX_RATECONTROL_CQP;
    case VplRateControl::vbr:
      break;
  }
  if (uses_la) {
    return settings.max_bitrate_kbps ? MFX_RATECONTROL_LA_HRD : MFX_RATECONTROL_LA;
  }
  return MFX_RATECONTROL_VBR;
}

/// The runtime counts HEVC's quantiser from the lowest value for the bit depth, which is -12 at 10 bits.
std::uint32_t quantiser_offset(const mfxInfoMFX& coding) {
  return coding.CodecId == MFX_CODEC_HEVC ? 6U * (coding.FrameInfo.BitDepthLuma - 8) : 0;
}

tl::unexpected<Error> changed(const char* name, std::uint64_t requested, std::uint64_t actual) {
  const std::string instead = actual == 0 ? "" : fmt::format("; it would use {}", actual);
  return fail(
      errc::unsupported_setting,
      fmt::format("the GPU's encoder does not take {} {} with these settings{}", name, requested, instead),
      name);
}

}  // namespace

tl::unexpected<Error> no_lookahead() {
  return fail(errc::unsupported_setting, "the GPU's encoder has no lookahead with these settings",
              "lookahead");
}

mfxFrameInfo frame_info(const GstVideoInfo& format) {
  const bool ten_bit = GST_VIDEO_INFO_FORMAT(&format) == GST_VIDEO_FORMAT_P010_10LE;
  mfxFrameInfo info{};
  info.FourCC = ten_bit ? MFX_FOURCC_P010 : MFX_FOURCC_NV12;
  info.ChromaFormat = MFX_CHROMAFORMAT_YUV420;
  info.BitDepthLuma = info.BitDepthChroma = ten_bit ? 10 : 8;
  info.Shift = ten_bit ? 1 : 0;
  info.PicStruct = MFX_PICSTRUCT_PROGRESSIVE;
  info.CropW = narrow(format.width);
  info.CropH = narrow(format.height);
  info.Width = narrow(GST_ROUND_UP_16(format.width));
  info.Height = narrow(GST_ROUND_UP_16(format.height));
  info.AspectRatioW = narrow(format.par_n);
  info.AspectRatioH = narrow(format.par_d);
  // Rate control needs a frame rate even if the stream's is variable.
  info.FrameRateExtN = format.fps_n > 0 ? format.fps_n : 25;
  info.FrameRateExtD = format.fps_n > 0 ? format.fps_d : 1;
  return info;
}

template <class Extension>
void VplParameters::attach(Extension& extension, mfxU32 id) {
  extension.Header = {id, sizeof(Extension)};
  extensions_.push_back(&extension.Header);
  video_.ExtParam = extensions_.data();
  video_.NumExtParam = narrow(extensions_.size());
}

VplParameters::VplParameters(const VplSettings& settings, const GstVideoInfo& format)
    : requested_(settings), rate_method_(method_of(settings)) {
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

  const bool ten_bit = coding.FrameInfo.BitDepthLuma > 8;
  if (settings.codec == VplCodec::vp9) {
    coding.CodecProfile = ten_bit ? MFX_PROFILE_VP9_2 : MFX_PROFILE_VP9_0;
    vp9_.WriteIVFHeaders = MFX_CODINGOPTION_OFF;
    attach(vp9_, MFX_EXTBUFF_VP9_PARAM);
    return;
  }
  attach(options_, MFX_EXTBUFF_CODING_OPTION2);
  set_colour(format.colorimetry);
  if (settings.codec == VplCodec::av1) {
    av1_.WriteIVFHeaders = MFX_CODINGOPTION_OFF;
    attach(av1_, MFX_EXTBUFF_AV1_BITSTREAM_PARAM);
    return;
  }
  // Make every keyframe an IDR frame. The IdrInterval for that is 0 in H.264, and 1 in HEVC.
  coding.GopOptFlag = MFX_GOP_CLOSED;
  if (settings.codec == VplCodec::hevc) {
    coding.IdrInterval = 1;
    coding.CodecProfile = ten_bit ? MFX_PROFILE_HEVC_MAIN10 : MFX_PROFILE_HEVC_MAIN;
  }
}

void VplParameters::set_rate_control(const GstVideoInfo& format) {
  mfxInfoMFX& coding = video_.mfx;
  coding.RateControlMethod = rate_method_;
  options_.LookAheadDepth = narrow(requested_.lookahead);
  if (requested_.rate_control == VplRateControl::cqp) {
    coding.QPI = coding.QPP = coding.QPB = narrow(requested_.quality + quantiser_offset(coding));
  } else if (requested_.rate_control == VplRateControl::icq) {
    coding.ICQQuality = narrow(requested_.quality);
  } else {
    // Bitrates are 16-bit values with a common multiplier, which also applies to the buffer sizes.
    const std::uint32_t most = requested_.rate_control == VplRateControl::cbr
                                   ? requested_.bitrate_kbps
                                   : requested_.max_bitrate_kbps.value_or(0);
    const std::uint32_t unit = std::max(requested_.bitrate_kbps, most) / (max_field + 1) + 1;
    coding.BRCParamMultiplier = narrow(unit);
    coding.TargetKbps = narrow(requested_.bitrate_kbps / unit);
    coding.MaxKbps = narrow(most / unit);
    // With BitrateLimit on, the runtime raises any bitrate below 1/700 of the raw rate, which is 9 Mbit/s at
    // 4K.
    if (requested_.codec == VplCodec::h264) {
      G_GNUC_BEGIN_IGNORE_DEPRECATIONS  // Only older runtimes read this field.
          options_.BitrateLimit = MFX_CODINGOPTION_OFF;
      G_GNUC_END_IGNORE_DEPRECATIONS
      // Version 22.6 limits the buffer to the level by itself. Version 25.1 raises the level instead, which
      // enlarges its coded buffers, so the size is set explicitly.
      if (const RateBuffer buffer = h264_rate_buffer(requested_, format);
          buffer.limited_by_level && rate_method_ != MFX_RATECONTROL_LA) {
        coding.BufferSizeInKB = narrow(buffer.size.count() / 1000 / unit);
      }
    }
  }
}

void VplParameters::set_enc_tools() {
  video_.mfx.GopRefDist = narrow(std::uint64_t{enc_tools_b_frames(requested_)} + 1);
  video_.mfx.EncodedOrder = requested_.needs_frame_types() ? 1 : 0;
  // MBBRC defaults to on with a lookahead, and would enable one of the scene analysis tools.
  options_.MBBRC = MFX_CODINGOPTION_OFF;
  attach(tools_, EncToolsConfig::id);
}

void VplParameters::set_colour(const GstVideoColorimetry& colour) {
  constexpr mfxU16 unspecified_format = 5;
  signal_.VideoFormat = unspecified_format;
  signal_.VideoFullRange = colour.range == GST_VIDEO_COLOR_RANGE_0_255 ? 1 : 0;
  signal_.ColourDescriptionPresent = 1;
  signal_.ColourPrimaries = narrow(gst_video_color_primaries_to_iso(colour.primaries));
  signal_.TransferCharacteristics = narrow(gst_video_transfer_function_to_iso(colour.transfer));
  signal_.MatrixCoefficients = narrow(gst_video_color_matrix_to_iso(colour.matrix));
  attach(signal_, MFX_EXTBUFF_VIDEO_SIGNAL_INFO);
}

Result<VplSettings> VplParameters::read_back() const {
  const mfxInfoMFX& coding = video_.mfx;
  VplSettings actual = requested_;
  actual.lookahead = requested_.codec == VplCodec::vp9 ? 0 : options_.LookAheadDepth;
  actual.b_frames = std::max<std::uint32_t>(coding.GopRefDist, 1) - 1;
  actual.ref_frames = coding.NumRefFrame;
  actual.keyframe_interval = coding.GopPicSize;
  actual.low_power = coding.LowPower == MFX_CODINGOPTION_ON;

  if (requested_.low_power && requested_.low_power != actual.low_power) {
    return fail(
        errc::unsupported_setting,
        fmt::format("the GPU cannot encode this {} low-power mode", *requested_.low_power ? "in" : "outside"),
        "low_power");
  }
  const bool by_quality =
      requested_.rate_control == VplRateControl::icq || requested_.rate_control == VplRateControl::cqp;
  const bool same_method = coding.RateControlMethod == rate_method_;
  const bool tools_kept =
      tools_.lookahead_hints == MFX_CODINGOPTION_ON && tools_.rate_control == MFX_CODINGOPTION_ON;
  if (requested_.lookahead > 0 && (actual.lookahead == 0 || !same_method || !tools_kept)) {
    return no_lookahead();
  }
  if (!same_method) {
    return fail(errc::unsupported_setting, "the GPU's encoder does not have that rate control",
                by_quality ? "quality" : "rate_control");
  }
  struct SettingCheck {
    const char* name;
    std::optional<std::uint32_t> requested;
    std::uint32_t actual;
    std::uint32_t rounding = 0;
  };
  const std::uint32_t unit = std::max<std::uint32_t>(coding.BRCParamMultiplier, 1);
  const std::uint32_t quality =
      requested_.rate_control == VplRateControl::icq
          ? coding.ICQQuality
          : coding.QPP - std::min<std::uint32_t>(coding.QPP, quantiser_offset(coding));
  // H.264's HRD parameters store bitrates with only a few significant digits.
  const std::uint32_t rounding = unit + requested_.bitrate_kbps / 100;
  for (const SettingCheck& check :
       {SettingCheck{"async_depth", requested_.runtime_depth(), video_.AsyncDepth},
        SettingCheck{"lookahead", requested_.lookahead, actual.lookahead},
        SettingCheck{"b_frames", requested_.b_frames, *actual.b_frames},
        SettingCheck{"ref_frames", requested_.ref_frames, *actual.ref_frames},
        SettingCheck{"keyframe_interval", requested_.keyframe_interval, *actual.keyframe_interval},
        by_quality
            ? SettingCheck{"quality", requested_.quality, quality}
            : SettingCheck{"bitrate_kbps", requested_.bitrate_kbps, coding.TargetKbps * unit, rounding},
        SettingCheck{"max_bitrate_kbps", by_quality ? std::nullopt : requested_.max_bitrate_kbps,
                     coding.MaxKbps * unit, rounding}}) {
    if (check.requested &&
        std::max(*check.requested, check.actual) - std::min(*check.requested, check.actual) >
            check.rounding) {
      return changed(check.name, *check.requested, check.actual);
    }
  }
  return actual;
}

Bytes VplParameters::coded_frame_bytes() const {
  const mfxInfoMFX& coding = video_.mfx;
  // Allow at least the size of a raw frame, because in some modes the runtime reports no size. Pages that are
  // never written use no memory.
  const Bytes raw = Bytes{coding.FrameInfo.Width} * coding.FrameInfo.Height * 3;
  return std::max(Bytes{coding.BufferSizeInKB} * std::max<std::uint64_t>(coding.BRCParamMultiplier, 1) * 1000,
                  raw);
}

}  // namespace tidepool::gst::vpl
