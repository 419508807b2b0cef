// The rules are those of x264 0.164, x265 3.5, SVT-AV1 1.4.1 and libvpx 1.12 behind libavcodec 5.1.
#include "gst-plugin/codecs/lean/encoder_choices.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "gst-plugin/pool/needs/x264.h"
#include "gst-plugin/pool/needs/x265.h"
#include "pool/backends/host/system.h"

namespace tidepool::codecs {
namespace {

struct Traits {
  const char* name;
  double usual_quality;
  std::uint32_t smallest_side;
  std::uint32_t most_threads;
};

constexpr std::array traits{Traits{"x264", 23, 2, 128}, Traits{"x265", 28, 64, 64},
                            Traits{"SVT-AV1", 32, 64, 128}, Traits{"libvpx", 32, 2, 16}};
constexpr std::uint32_t usual_keyframe_interval = 250;

const Traits& traits_of(Library library) { return traits.at(static_cast<std::size_t>(library)); }

/// Keeps the first rule that is broken.
class Rules {
 public:
  explicit Rules(Library library) : library_(library) {}

  /// `why` follows the library's name.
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
  Library library_;
  Result<> outcome_;
};

void choose_shared(const EncoderSettings& given, const Cpus& cpus, EncoderChoices& chosen, Rules& rules) {
  const Traits& own = traits_of(chosen.library);
  const EncodedFormat& format = chosen.format;
  chosen.speed = given.speed;
  chosen.scene_cut = given.scene_cut;
  if (given.bitrate_kbps) {
    chosen.mode = given.constant_bitrate ? RateMode::cbr : RateMode::vbr;
    chosen.bitrate_kbps = *given.bitrate_kbps;
  } else {
    chosen.quality = given.quality.value_or(own.usual_quality);
  }
  chosen.max_bitrate_kbps = given.max_bitrate_kbps.value_or(0);
  chosen.keyframe_interval = given.keyframe_interval.value_or(usual_keyframe_interval);
  chosen.threads = given.threads.value_or(std::min(cpus.usable, own.most_threads));

  rules.require(std::min(format.width, format.height) >= own.smallest_side,
                format.width < own.smallest_side ? "width" : "height",
                "needs at least {0}x{0}, and the output would be {1}x{2}", own.smallest_side, format.width,
                format.height);
  rules.require(!given.quality || !given.bitrate_kbps, "quality", "takes a quality or a bitrate, not both");
  rules.require(!given.constant_bitrate || given.bitrate_kbps, "rate_control", "needs a bitrate for cbr");
  rules.require(
      !given.max_bitrate_kbps || (!given.constant_bitrate && given.max_bitrate_kbps >= given.bitrate_kbps),
      "max_bitrate_kbps", "takes no ceiling with cbr, nor one below the bitrate");
  rules.require(chosen.threads <= own.most_threads, "threads", "takes at most {} threads", own.most_threads);
  if (!reorders(chosen.library)) {
    rules.require(!given.b_frames, "b_frames", "has no B-frames");
    rules.require(!given.ref_frames, "ref_frames", "chooses its own references");
    rules.require(chosen.quality == std::floor(chosen.quality), "quality",
                  "takes a whole number for quality, not {}", chosen.quality);
  }
}

void choose_x264(const EncoderSettings& given, const Cpus& cpus, EncoderChoices& chosen, Rules& rules) {
  const auto preset = gst::X264Settings::preset(name_of(chosen.speed));
  const std::uint32_t interval = chosen.keyframe_interval;
  const bool lossless =
      chosen.mode == RateMode::quality && chosen.quality < 1 && chosen.format.bit_depth == 8;
  const bool plain = lossless || interval == 1;
  chosen.lookahead = given.lookahead.value_or(plain ? 0 : std::min(preset.lookahead, interval));
  chosen.b_frames = given.b_frames.value_or(plain ? 0 : std::min(preset.b_frames, interval - 1));
  chosen.ref_frames = given.ref_frames.value_or(interval == 1 ? 1 : preset.references);
  chosen.threads = chosen.frame_threads = given.threads.value_or(preset.frame_threads(
      {.width = chosen.format.width, .height = chosen.format.height, .cpus = cpus.usable}));
  // The lookahead thread's queue changes no bit of the output. Without one, two CPUs are idle a tenth of the
  // time more; two frames keep a few CPUs as busy as x264's own choice does.
  constexpr std::uint32_t few_cpus = 4;
  const bool saturated = cpus.usable <= std::min(chosen.threads, few_cpus);
  chosen.sync_lookahead =
      chosen.threads == 1 || cpus.usable == 1 ? 0 : std::min(chosen.b_frames + 1, saturated ? 2 : UINT32_MAX);

  const char* why = lossless ? "below a quality of 1, which is lossless" : "when every frame is a keyframe";
  rules.require(!plain || chosen.lookahead == 0, "lookahead", "has no lookahead {}", why);
  rules.require(!plain || chosen.b_frames == 0, "b_frames", "has no B-frames {}", why);
  rules.require(!lossless || chosen.max_bitrate_kbps == 0, "max_bitrate_kbps", "has no ceiling {}", why);
  rules.require(interval > 1 || chosen.ref_frames == 1, "ref_frames",
                "has no references when every frame is a keyframe");
  rules.require(chosen.lookahead <= interval, "lookahead",
                "looks ahead no further than the keyframe interval, which is {}", interval);
  rules.require(chosen.b_frames < interval, "b_frames",
                "needs fewer B-frames than the keyframe interval, which is {}", interval);
}

void choose_x265(const EncoderSettings& given, EncoderChoices& chosen, Rules& rules) {
  const bool all_keyframes = chosen.keyframe_interval == 1;
  gst::X265Settings preset =
      all_keyframes ? gst::X265Settings{0, 0, 1} : gst::X265Settings::preset(name_of(chosen.speed));
  // x265 wants more lookahead than B-frames, or neither. The one that was left out gives way.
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
  const std::uint32_t most_references = 8 - std::min(chosen.b_frames, 2U);
  rules.require(chosen.ref_frames <= most_references, "ref_frames",
                "can have at most {} references with {} B-frames", most_references, chosen.b_frames);
}

void choose_svt_av1(const EncoderSettings& given, const Cpus& cpus, EncoderChoices& chosen, Rules& rules) {
  // Where the library's own classes of 4K and 8K begin.
  constexpr std::uint64_t large = 0x535200;
  constexpr std::uint64_t huge = 0x140A000;
  constexpr std::uint32_t most_kbps = 100'000;
  constexpr double most_frame_rate = 240;
  constexpr std::uint32_t most_rows = 8704;
  const std::uint64_t pixels = std::uint64_t{chosen.format.width} * chosen.format.height;
  const bool cbr = chosen.mode == RateMode::cbr;

  const std::uint32_t most_threads = cbr ? std::min(cpus.online, 3U) : cpus.online;
  chosen.threads = given.threads.value_or(std::min(chosen.threads, most_threads));
  std::uint32_t longest = av1_group_frames;
  if (chosen.mode == RateMode::vbr) {
    longest = 5 * av1_group_frames;
  } else if (cbr || pixels >= huge || (pixels >= large && chosen.threads == 1)) {
    longest = 0;
  }
  const std::uint32_t usual_groups = chosen.mode == RateMode::vbr && chosen.threads > 1 ? 2 : 1;
  chosen.lookahead = given.lookahead.value_or(std::min(usual_groups * av1_group_frames, longest));

  rules.require(chosen.threads <= most_threads, "threads", "uses at most {} threads {}", most_threads,
                most_threads < cpus.online ? "with cbr" : "on this machine");
  rules.require(chosen.lookahead % av1_group_frames == 0, "lookahead",
                "looks ahead by whole groups of {} frames", av1_group_frames);
  rules.require(chosen.lookahead <= longest, "lookahead",
                "looks ahead at most {} frames with this rate control, size and number of threads", longest);
  rules.require(chosen.mode != RateMode::quality || chosen.quality >= 1, "quality", "has no quality below 1");
  rules.require(chosen.bitrate_kbps <= most_kbps, "bitrate_kbps", "takes at most {} kbit/s", most_kbps);
  rules.require(chosen.max_bitrate_kbps <= most_kbps, "max_bitrate_kbps", "takes at most {} kbit/s",
                most_kbps);
  rules.require(chosen.mode == RateMode::quality || chosen.max_bitrate_kbps == 0, "max_bitrate_kbps",
                "has no ceiling for a variable bitrate");
  rules.require(chosen.keyframe_interval > 1, "keyframe_interval", "cannot make every frame a keyframe");
  rules.require(chosen.speed <= Speed::fast || !cbr, "speed", "has cbr only at the speed fast and above");
  rules.require(chosen.speed <= Speed::fast || pixels <= huge, "speed",
                "encodes so large a picture only at the speed fast and above");
  rules.require(chosen.format.height <= most_rows, "height", "takes at most {} rows", most_rows);
  rules.require(chosen.format.frame_rate <= most_frame_rate, "codec", "takes at most {} frames a second",
                most_frame_rate);
}

void choose_vpx_vp9(const EncoderSettings& given, EncoderChoices& chosen, Rules& rules) {
  constexpr std::uint32_t longest = 25;
  chosen.lookahead = given.lookahead.value_or(0);
  // Elsewhere it would keep the frames, and put out the same bits as without them.
  const bool looks_ahead = chosen.mode == RateMode::vbr && chosen.speed <= Speed::superfast;
  rules.require(looks_ahead || chosen.lookahead == 0, "lookahead",
                "looks ahead in a single pass only with vbr at the speeds ultrafast and superfast");
  rules.require(chosen.lookahead <= longest, "lookahead", "looks ahead at most {} frames", longest);
  rules.require(chosen.max_bitrate_kbps == 0, "max_bitrate_kbps", "has no ceiling in a single pass");
}

}  // namespace

Cpus Cpus::here() { return {host::usable_cpus(), host::online_cpus()}; }

std::uint32_t EncoderChoices::delay() const {
  switch (library) {
    case Library::x264: {
      // From `slower` on, it weighs several runs of B-frames against each other.
      const std::uint32_t deciding =
          speed >= Speed::slower && b_frames > 0 ? std::max(b_frames, 3U) * 4 : b_frames;
      return std::max(lookahead, deciding) + frame_threads + sync_lookahead;
    }
    case Library::x265:
      return lookahead + b_frames + frame_threads + 3;
    case Library::svt_av1: {
      // Its temporal filter reads up to six frames more. A packet is collected as a later frame goes in.
      const std::uint32_t groups = lookahead / av1_group_frames + 1;
      return mode == RateMode::cbr ? 4 : groups * (av1_group_frames + 1) + 8;
    }
    default:
      return lookahead;
  }
}

Result<EncoderChoices> choose(Library library, const EncoderSettings& settings, const EncodedFormat& format,
                              const Cpus& cpus) {
  EncoderChoices chosen{library, format};
  Rules rules{library};
  choose_shared(settings, cpus, chosen, rules);
  switch (library) {
    case Library::x264:
      choose_x264(settings, cpus, chosen, rules);
      break;
    case Library::x265:
      choose_x265(settings, chosen, rules);
      break;
    case Library::svt_av1:
      choose_svt_av1(settings, cpus, chosen, rules);
      break;
    case Library::vpx_vp9:
      choose_vpx_vp9(settings, chosen, rules);
      break;
  }
  return rules.outcome().map([&] { return chosen; });
}

}  // namespace tidepool::codecs
