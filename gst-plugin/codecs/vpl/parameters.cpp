#include "gst-plugin/codecs/vpl/parameters.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <utility>

#include <fmt/format.h>

// In intel/vpl-gpu-rt 25.1.4, AEncInit (mfx_enctools_aenc.cpp) is the call that fails without
// MFX_ENABLE_AENC, which is why Intel's sample and FFmpeg cannot start a lookahead. The rate controls and
// B-frame counts allowed here are those for which EncTools::GetSupportedConfig (mfx_enctools_common.cpp)
// offers one. Low-power H.264 cannot have both lookahead and B-frames: ImplementationAvc::AsyncRoutine
// (mfx_h264_encode_hw.cpp) takes frame types only in coding order, and LPLA_EncTool::Query
// (mfx_enctools_lpla.cpp) fails on frames out of display order. The double close before 23.3 is in
// MFXDLVideoSession::Close.
//
// Apart from one input surface for each frame of lookahead, EncTools' memory does not depend on the
// lookahead's length. It is about 20 MiB at 720p and 40 MiB at 4K on an emulated Arc, and 40 to 70 MiB on an
// emulated Tiger Lake.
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
    case VplRateControl::qvbr:
      return MFX_RATECONTROL_QVBR;
    case VplRateControl::vbr:
      break;
  }
  if (uses_la) {
    return settings.max_bitrate_kbps ? MFX_RATECONTROL_LA_HRD : MFX_RATECONTROL_LA;
  }
  return MFX_RATECONTROL_VBR;
}

mfxU16 profile_id(codecs::H264Profile profile) {
  constexpr std::array<mfxU16, 4> ids{MFX_PROFILE_UNKNOWN, MFX_PROFILE_AVC_CONSTRAINED_BASELINE,
                                      MFX_PROFILE_AVC_MAIN, MFX_PROFILE_AVC_HIGH};
  return ids.at(static_cast<std::size_t>(profile));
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

/// Returns the requested number of B-frames, or else the most that EncTools supports with the other settings,
/// up to the runtime's default. The number must be explicit, because otherwise the runtime drops the
/// lookahead before it chooses one.
std::uint32_t enc_tools_b_frames(const VplSettings& settings) {
  if (settings.b_frames || settings.needs_frame_types() || settings.ref_frames == 1U) {
    return settings.b_frames.value_or(0);
  }
  std::uint32_t group = 8;
  while (group > 1 &&
         (group >= settings.lookahead || group >= settings.keyframe_interval.value_or(group + 1))) {
    group /= 2;
  }
  return group - 1;
}

/// A row of H.264's table A-1. Sizes are in macroblocks. The last two fields are in units of 1500 bits, as
/// for High profile.
struct H264Level {
  std::uint64_t macroblocks_per_second;
  std::uint64_t picture;
  std::uint64_t dpb_size;
  std::uint64_t bitrate;
  std::uint64_t coded_buffer;
};

constexpr std::array<H264Level, 14> levels{{{1485, 99, 396, 64, 175},
                                            {3000, 396, 900, 192, 500},
                                            {6000, 396, 2376, 384, 1000},
                                            {11880, 396, 2376, 2000, 2000},
                                            {20250, 1620, 8100, 4000, 4000},
                                            {40500, 1620, 8100, 10000, 10000},
                                            {108000, 3600, 18000, 14000, 14000},
                                            {216000, 5120, 20480, 20000, 20000},
                                            {245760, 8192, 32768, 20000, 25000},
                                            {522240, 8704, 34816, 50000, 62500},
                                            {589824, 22080, 110400, 135000, 135000},
                                            {4177920, 139264, 696320, 240000, 240000},
                                            {8355840, 139264, 696320, 480000, 480000},
                                            {16711680, 139264, 696320, 800000, 800000}}};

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
  } else {
    coding.CodecProfile = profile_id(settings.profile);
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
    if (requested_.rate_control == VplRateControl::qvbr) {
      qvbr_.QVBRQuality = narrow(requested_.quality);
      attach(qvbr_, MFX_EXTBUFF_CODING_OPTION3);
    }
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
  if (requested_.lookahead > 0 && (requested_.rate_control == VplRateControl::qvbr || actual.lookahead == 0 ||
                                   !same_method || !tools_kept)) {
    return no_lookahead();
  }
  if (requested_.profile != codecs::H264Profile::automatic &&
      coding.CodecProfile != profile_id(requested_.profile)) {
    return fail(errc::unsupported_setting, "the GPU's encoder does not have that profile with these settings",
                "profile");
  }
  if (!same_method && requested_.rate_control == VplRateControl::qvbr) {
    return fail(errc::unsupported_setting, "the GPU's encoder has no ceiling on a quality",
                "max_bitrate_kbps");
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

Result<> check_enc_tools(const VplSettings& settings, mfxVersion api) {
  constexpr std::uint32_t max_group = 16;
  const std::uint32_t group = enc_tools_b_frames(settings) + 1;
  if (settings.rate_control != VplRateControl::vbr && settings.rate_control != VplRateControl::cbr) {
    return fail(errc::unsupported_setting, "this encoder of the GPU has lookahead only with a bitrate",
                "lookahead");
  }
  if (settings.needs_frame_types() && group > 1) {
    return fail(errc::unsupported_setting,
                "the GPU's low-power H.264 encoder has either lookahead or B-frames; HEVC and AV1 have both",
                "b_frames");
  }
  if (!std::has_single_bit(group) || group > max_group) {
    return fail(errc::unsupported_setting,
                "with lookahead, the GPU's encoder takes 0, 1, 3, 7 or 15 B-frames", "b_frames");
  }
  if (settings.lookahead <= group) {
    return fail(errc::unsupported_setting,
                fmt::format("with {} B-frames, the GPU's encoder needs a lookahead of at least {}", group - 1,
                            group + 1),
                "lookahead");
  }
  // Runtimes before 23.3 close the lookahead's session twice, which corrupts the heap. 23.4 is the first that
  // can be told from them by its API version.
  if (std::pair<int, int>{api.Major, api.Minor} < std::pair{2, 10}) {
    return fail(errc::unsupported_setting,
                "this encoder of the GPU has lookahead from oneVPL runtime 23.4 on, as in Debian 13",
                "lookahead");
  }
  return {};
}

RateBuffer h264_rate_buffer(const VplSettings& settings, const GstVideoInfo& format) {
  const std::uint64_t average = std::uint64_t{settings.bitrate_kbps} * 1000;
  std::uint64_t peak = average;
  if (settings.rate_control != VplRateControl::cbr) {
    peak = settings.max_bitrate_kbps ? std::uint64_t{*settings.max_bitrate_kbps} * 1000 : average * 3 / 2;
  }
  const mfxFrameInfo frame = frame_info(format);
  const std::uint64_t blocks = std::uint64_t{frame.Width / 16U} * (frame.Height / 16U);
  const std::uint64_t macroblocks_per_second = blocks * frame.FrameRateExtN / frame.FrameRateExtD;
  const H264Level& level = *std::find_if(levels.begin(), levels.end() - 1, [&](const H264Level& row) {
    return blocks <= row.picture && macroblocks_per_second <= row.macroblocks_per_second &&
           blocks * settings.ref_frames.value_or(1) <= row.dpb_size && peak <= row.bitrate * 1500;
  });
  const std::uint64_t allowed = level.coded_buffer * 1500;
  return {Bytes{std::min(peak * 2, allowed) / 8}, peak * 2 > allowed};
}

}  // namespace tidepool::gst::vpl
