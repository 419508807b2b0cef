// The rules are those of x264 0.164, x265 3.5, SVT-AV1 1.4.1 and libvpx 1.12 behind libavcodec 5.1.
#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "gst-plugin/pool/needs/x26x.h"
#include "gst-plugin/support/lean_encoder.h"
#include "pool/backends/host/system.h"

namespace tidepool::codecs {
namespace {

struct EncoderTraits {
  const char* name;
  double default_quality;
  std::uint32_t min_side;
  std::uint32_t max_threads;
};

constexpr std::array traits{EncoderTraits{"x264", 23, 2, 128}, EncoderTraits{"x265", 28, 64, 64},
                            EncoderTraits{"SVT-AV1", 32, 64, 128}, EncoderTraits{"libvpx", 32, 2, 16}};
constexpr std::uint32_t default_keyframe_interval = 250;

const EncoderTraits& traits_of(EncoderLibrary library) {
  return traits.at(static_cast<std::size_t>(library));
}

/// Checks settings against a library's rules, and records the first violation.
class RuleChecker {
 public:
  explicit RuleChecker(EncoderLibrary library) : library_(library) {}

  /// The error message is the library's name followed by `why`.
  template <class... Values>
  void require(bool holds, const char* setting, fmt::format_string<Values...> why, Values&&... values) {
    if (!holds && outcome_) {
      outcome_ = fail(
          errc::unsupported_setting,
          fmt::format("{} {}", traits_of(library_).name, fmt::format(why, std::forward<Values>(values)...)),
          setting);
    }
  }
  [[nodiscard]] const Result<>& outcome() const { return outcome_; }

 private:
  EncoderLibrary library_;
  Result<> outcome_;
};

void choose_shared(const LeanEncoderSettings& given, const CpuCounts& cpus, EncoderChoices& chosen,
                   RuleChecker& rules) {
  const EncoderTraits& own = traits_of(chosen.library);
  const EncodedFormat& format = chosen.format;
  chosen.speed = given.speed;
  chosen.scene_cut = given.scene_cut;
  if (given.bitrate_kbps) {
    chosen.mode = given.constant_bitrate ? RateMode::cbr : RateMode::vbr;
    chosen.bitrate_kbps = *given.bitrate_kbps;
  } else {
    chosen.quality = given.quality.value_or(own.default_quality);
  }
  chosen.max_bitrate_kbps = given.max_bitrate_kbps.value_or(0);
  chosen.keyframe_interval = given.keyframe_interval.value_or(default_keyframe_interval);
  chosen.threads = given.threads.value_or(std::min(cpus.usable, own.max_threads));

  rules.require(
      std::min(format.width, format.height) >= own.min_side, format.width < own.min_side ? "width" : "height",
      "needs at least {0}x{0}, and the output would be {1}x{2}", own.min_side, format.width, format.height);
  rules.require(!given.quality || !given.bitrate_kbps, "quality", "takes a quality or a bitrate, not both");
  rules.require(!given.constant_bitrate || given.bitrate_kbps, "rate_control", "needs a bitrate for cbr");
  rules.require(
      !given.max_bitrate_kbps || (!given.constant_bitrate && given.max_bitrate_kbps >= given.bitrate_kbps),
      "max_bitrate_kbps", "takes no ceiling with cbr, nor one below the bitrate");
  rules.require(chosen.threads <= own.max_threads, "threads", "takes at most {} threads", own.max_threads);
  if (!reorders(chosen.library)) {
    rules.require(!given.b_frames, "b_frames", "has no B-frames");
    rules.require(!given.ref_frames, "ref_frames", "chooses its own references");
    rules.require(chosen.quality == std::floor(chosen.quality), "quality",
                  "takes a whole number for quality, not {}", chosen.quality);
  }
}

void choose_x264(const LeanEncoderSettings& given, const CpuCounts& cpus, EncoderChoices& chosen,
                 RuleChecker& rules) {
  const auto preset = gst::X264Settings::preset(name_of(chosen.speed));
  const std::uint32_t interval = chosen.keyframe_interval;
  const bool lossless =
      chosen.mode == RateMode::quality && chosen.quality < 1 && chosen.format.bit_depth == 8;
  const bool intra_or_lossless = lossless || interval == 1;
  const bool is_baseline = given.profile == H264Profile::baseline;
  chosen.profile = given.profile;
  chosen.lookahead = given.lookahead.value_or(intra_or_lossless ? 0 : std::min(preset.lookahead, interval));
  chosen.b_frames =
      given.b_frames.value_or(intra_or_lossless || is_baseline ? 0 : std::min(preset.b_frames, interval - 1));
  chosen.ref_frames = given.ref_frames.value_or(interval == 1 ? 1 : preset.references);
  chosen.threads = chosen.frame_threads = given.threads.value_or(preset.frame_threads(
      {.width = chosen.format.width, .height = chosen.format.height, .cpus = cpus.usable}));
  // sync-lookahead does not affect the output. Without it, two CPUs are idle for a tenth more of the time.
  // With few CPUs, two frames keep them as busy as x264's default does.
  constexpr std::uint32_t few_cpus = 4;
  const bool saturated = cpus.usable <= std::min(chosen.threads, few_cpus);
  chosen.sync_lookahead =
      chosen.threads == 1 || cpus.usable == 1 ? 0 : std::min(chosen.b_frames + 1, saturated ? 2 : UINT32_MAX);
  if (given.sync_lookahead && chosen.threads > 1) {
    chosen.sync_lookahead = *given.sync_lookahead;
  }

  const char* why = lossless ? "below a quality of 1, which is lossless" : "when every frame is a keyframe";
  rules.require(!intra_or_lossless || chosen.lookahead == 0, "lookahead", "has no lookahead {}", why);
  rules.require(!intra_or_lossless || chosen.b_frames == 0, "b_frames", "has no B-frames {}", why);
  rules.require(!is_baseline || chosen.b_frames == 0, "b_frames", "has no B-frames in the baseline profile");
  rules.require(given.profile == H264Profile::automatic || (!lossless && chosen.format.bit_depth == 8),
                "profile", "encodes neither 10 bits nor losslessly in this profile");
  rules.require(!lossless || chosen.max_bitrate_kbps == 0, "max_bitrate_kbps", "has no ceiling {}", why);
  rules.require(interval > 1 || chosen.ref_frames == 1, "ref_frames",
                "has no references when every frame is a keyframe");
  rules.require(chosen.lookahead <= interval, "lookahead",
                "looks ahead no further than the keyframe interval, which is {}", interval);
  rules.require(chosen.b_frames < interval, "b_frames",
                "needs fewer B-frames than the keyframe interval, which is {}", interval);
}

void choose_x265(const LeanEncoderSettings& given, EncoderChoices& chosen, RuleChecker& rules) {
  const bool all_keyframes = chosen.keyframe_interval == 1;
  gst::X265Settings preset =
      all_keyframes ? gst::X265Settings{0, 0, 1} : gst::X265Settings::preset(name_of(chosen.speed));
  // x265 needs more lookahead than B-frames, unless both are zero. Whichever the user left unset is adjusted
  // to fit.
  chosen.lookahead =
      given.lookahead.value_or(std::max(preset.lookahead, given.b_frames > 0U ? *given.b_frames + 1 : 0));
  chosen.b_frames = given.b_frames.value_or(std::min(preset.b_frames, std::max(chosen.lookahead, 1U) - 1));
  chosen.ref_frames = given.ref_frames.value_or(preset.references);
  preset.threads = chosen.threads;
  chosen.frame_threads = preset.frames_at_once({chosen.format.width, chosen.format.height});

  const char* why = "when every frame is a keyframe";
  rules.require(!all_keyframes || chosen.b_frames == 0, "b_frames", "has no B-frames {}", why);
  rules.require(!all_keyframes || chosen.lookahead == 0, "lookahead", "has no lookahead {}", why);
  rules.require(!all_keyframes || chosen.ref_frames == 1, "ref_frames", "has no references {}", why);
  rules.require(chosen.b_frames == 0 || chosen.lookahead > chosen.b_frames, "lookahead",
                "needs more lookahead than B-frames, of which there are {}", chosen.b_frames);
  const std::uint32_t max_references = 8 - std::min(chosen.b_frames, 2U);
  rules.require(chosen.ref_frames <= max_references, "ref_frames",
                "can have at most {} references with {} B-frames", max_references, chosen.b_frames);
}

void choose_svt_av1(const LeanEncoderSettings& given, const CpuCounts& cpus, EncoderChoices& chosen,
                    RuleChecker& rules) {
  // The pixel counts at which SVT-AV1's 4K and 8K resolution classes begin.
  constexpr std::uint64_t large = 0x535200;
  constexpr std::uint64_t huge = 0x140A000;
  constexpr std::uint32_t max_kbps = 100'000;
  constexpr double max_frame_rate = 240;
  constexpr std::uint32_t max_rows = 8704;
  const std::uint64_t pixels = std::uint64_t{chosen.format.width} * chosen.format.height;
  const bool cbr = chosen.mode == RateMode::cbr;

  const std::uint32_t max_threads = cbr ? std::min(cpus.online, 3U) : cpus.online;
  chosen.threads = given.threads.value_or(std::min(chosen.threads, max_threads));
  std::uint32_t longest = av1_group_frames;
  if (chosen.mode == RateMode::vbr) {
    longest = 5 * av1_group_frames;
  } else if (cbr || pixels >= huge || (pixels >= large && chosen.threads == 1)) {
    longest = 0;
  }
  const std::uint32_t default_groups = chosen.mode == RateMode::vbr && chosen.threads > 1 ? 2 : 1;
  chosen.lookahead = given.lookahead.value_or(std::min(default_groups * av1_group_frames, longest));

  rules.require(chosen.threads <= max_threads, "threads", "uses at most {} threads {}", max_threads,
                max_threads < cpus.online ? "with cbr" : "on this machine");
  rules.require(chosen.lookahead % av1_group_frames == 0, "lookahead",
                "looks ahead by whole groups of {} frames", av1_group_frames);
  rules.require(chosen.lookahead <= longest, "lookahead",
                "looks ahead at most {} frames with this rate control, size and number of threads", longest);
  rules.require(chosen.mode != RateMode::quality || chosen.quality >= 1, "quality", "has no quality below 1");
  rules.require(chosen.bitrate_kbps <= max_kbps, "bitrate_kbps", "takes at most {} kbit/s", max_kbps);
  rules.require(chosen.max_bitrate_kbps <= max_kbps, "max_bitrate_kbps", "takes at most {} kbit/s", max_kbps);
  rules.require(chosen.mode == RateMode::quality || chosen.max_bitrate_kbps == 0, "max_bitrate_kbps",
                "has no ceiling for a variable bitrate");
  rules.require(chosen.keyframe_interval > 1, "keyframe_interval", "cannot make every frame a keyframe");
  rules.require(chosen.speed <= SpeedPreset::fast || !cbr, "speed",
                "has cbr only at the speed fast and above");
  rules.require(chosen.speed <= SpeedPreset::fast || pixels <= huge, "speed",
                "encodes so large a picture only at the speed fast and above");
  rules.require(chosen.format.height <= max_rows, "height", "takes at most {} rows", max_rows);
  rules.require(chosen.format.frame_rate <= max_frame_rate, "codec", "takes at most {} frames a second",
                max_frame_rate);
}

void choose_vpx_vp9(const LeanEncoderSettings& given, EncoderChoices& chosen, RuleChecker& rules) {
  constexpr std::uint32_t longest = 25;
  chosen.lookahead = given.lookahead.value_or(0);
  // In any other mode libvpx would buffer the frames without changing its output.
  const bool looks_ahead = chosen.mode == RateMode::vbr && chosen.speed <= SpeedPreset::superfast;
  rules.require(looks_ahead || chosen.lookahead == 0, "lookahead",
                "looks ahead in a single pass only with vbr at the speeds ultrafast and superfast");
  rules.require(chosen.lookahead <= longest, "lookahead", "looks ahead at most {} frames", longest);
  rules.require(chosen.mode == RateMode::quality || chosen.max_bitrate_kbps == 0, "max_bitrate_kbps",
                "has no ceiling for a variable bitrate in a single pass");
}

}  // namespace

CpuCounts CpuCounts::current() { return {host::usable_cpus(), host::online_cpus()}; }

std::uint32_t EncoderChoices::delay() const {
  switch (library) {
    case EncoderLibrary::x264: {
      // From `slower` on, x264 compares several runs of B-frames (b-adapt 2), and buffers frames to do so.
      const std::uint32_t b_adapt_frames =
          speed >= SpeedPreset::slower && b_frames > 0 ? std::max(b_frames, 3U) * 4 : b_frames;
      return std::max(lookahead, b_adapt_frames) + frame_threads + sync_lookahead;
    }
    case EncoderLibrary::x265:
      return lookahead + b_frames + frame_threads + 3;
    case EncoderLibrary::svt_av1: {
      // SVT-AV1's temporal filter reads up to six more frames, and a packet is collected only when a later
      // frame is sent.
      const std::uint32_t groups = lookahead / av1_group_frames + 1;
      return mode == RateMode::cbr ? 4 : groups * (av1_group_frames + 1) + 8;
    }
    default:
      return lookahead;
  }
}

Result<EncoderChoices> choose(EncoderLibrary library, const LeanEncoderSettings& settings,
                              const EncodedFormat& format, const CpuCounts& cpus) {
  EncoderChoices chosen{library, format};
  RuleChecker rules{library};
  choose_shared(settings, cpus, chosen, rules);
  switch (library) {
    case EncoderLibrary::x264:
      choose_x264(settings, cpus, chosen, rules);
      break;
    case EncoderLibrary::x265:
      choose_x265(settings, chosen, rules);
      break;
    case EncoderLibrary::svt_av1:
      choose_svt_av1(settings, cpus, chosen, rules);
      break;
    case EncoderLibrary::vpx_vp9:
      choose_vpx_vp9(settings, chosen, rules);
      break;
  }
  return rules.outcome().map([&] { return chosen; });
}

}  // namespace tidepool::codecs
