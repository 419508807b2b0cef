#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "gst-plugin/support/encoder_versions.h"
#include "service/pipeline/backends/software/memory_model.h"

namespace tidepool::pipeline::software {
namespace {

using codecs::EncoderChoices;
using codecs::EncoderLibrary;
using codecs::RateMode;

constexpr double huge_page = 2 * mebibyte;

double rounded_up(double value, double step) { return std::ceil(value / step) * step; }
double only_if(bool condition, double bytes) { return condition ? bytes : 0; }
double sample_bytes(const EncoderChoices& chosen) { return chosen.format.bit_depth > 8 ? 2 : 1; }

/// The samples of a plane that is rounded up to whole blocks and has a border.
double padded_area(const EncoderChoices& chosen, double block, double across, double down) {
  return (rounded_up(chosen.format.width, block) + across) * (rounded_up(chosen.format.height, block) + down);
}

/// What SVT-AV1 allocates to keep its threads busy.
struct SvtParallelism {
  /// The mini-GOPs that it buffers beyond its lookahead.
  std::uint32_t spare_groups;
  /// The pictures that it codes at once.
  std::uint32_t pictures;
  /// Its mode-decision threads, each of which has large buffers. They far outnumber the CPUs.
  double block_coders;
};

SvtParallelism svt_parallelism_before_levels(const EncoderChoices& chosen) {
  const std::uint32_t threads = chosen.threads;
  constexpr std::array steps{6U, 12U, 24U, 48U, 48U, 48U};
  const auto spare_groups = static_cast<std::uint32_t>(
      std::ranges::count_if(steps, [&](std::uint32_t step) { return threads >= step; }));
  if (threads <= 2 || threads >= 48) {
    const std::uint32_t pictures = threads <= 2 ? threads : 56;
    return {spare_groups, pictures, static_cast<double>(pictures)};
  }
  const std::uint32_t pictures = threads >= 6 ? 16 : chosen.mode == RateMode::cbr ? 4 : 6;
  const double rows =
      std::round(chosen.format.height / (chosen.speed == codecs::SpeedPreset::placebo ? 128.0 : 64.0));
  const double most = threads < 6 ? 10 : threads < 12 ? 50 : 150;
  return {spare_groups, pictures, std::min(most, pictures * rows)};
}

SvtParallelism svt_parallelism(const EncoderChoices& chosen) {
  if (!codecs::svt::has_levels()) {
    return svt_parallelism_before_levels(chosen);
  }
  constexpr auto by_level =
      std::to_array<SvtParallelism>({{0, 1, 1}, {0, 2, 3}, {0, 8, 8}, {1, 12, 12}, {2, 16, 16}, {7, 20, 20}});
  const std::uint32_t level = codecs::svt::level_for(chosen.threads);
  // In its low-delay structure it codes one picture at a time.
  return chosen.mode == RateMode::cbr ? SvtParallelism{0, 1, 2.0 * level - 1} : by_level.at(level - 1);
}

/// How many input frames the library has room for.
std::uint32_t frames_inside(const EncoderChoices& chosen) {
  const bool av1 = chosen.library == EncoderLibrary::svt_av1;
  return chosen.delay() + 1 +
         (av1 ? svt_parallelism(chosen).spare_groups * (codecs::av1_group_frames + 1) : 0);
}

std::uint32_t frames_waiting(const EncoderChoices& chosen) {
  return chosen.library == EncoderLibrary::x265      ? chosen.delay()
         : chosen.library == EncoderLibrary::vpx_vp9 ? chosen.lookahead
                                                     : frames_inside(chosen);
}

/// x264 asks for a whole huge page where an allocation covers seven eighths of it.
double x264_allocation(double bytes) {
  return std::max(bytes, std::floor(bytes / huge_page + 0.125) * huge_page);
}

/// x264 makes one allocation for each frame, whose size follows from the settings.
Footprint x264(const EncoderChoices& chosen) {
  const double width = rounded_up(chosen.format.width, 16);
  const double height = rounded_up(chosen.format.height, 16);
  const double blocks = width * height / 256;
  const auto plane = [&](double columns, double rows) {
    return rounded_up(columns * sample_bytes(chosen) + 64 + 32 * sample_bytes(chosen), 64) * (rows + 64);
  };
  const double luma = plane(width, height);
  const double b_frames = chosen.b_frames;
  const bool ultrafast = chosen.speed == codecs::SpeedPreset::ultrafast;

  // The lookahead keeps four half-size planes, and the vectors and costs of every placement of B-frames.
  const double analysis =
      4 * plane(width / 2, height / 2) +
      blocks * (8 * (b_frames > 0 ? 2 : 1) * (b_frames + 1) + 2 * std::pow(b_frames + 2, 2) + 12);
  const double input = x264_allocation(1.5 * luma + analysis);
  // A reference has three more planes for half-pixel motion, and two integral planes for an exhaustive
  // search.
  const double planes =
      (ultrafast ? 1.5 : 4.5) + (chosen.speed == codecs::SpeedPreset::placebo ? 4 / sample_bytes(chosen) : 0);
  const double reference = x264_allocation(planes * luma + blocks * (b_frames > 0 ? 142 : 74));
  const double references = std::max<double>(chosen.ref_frames, b_frames > 1 ? 4 : b_frames + 1);
  const double threads = chosen.frame_threads;
  return {"x264",
          {{"fixed", mebibyte},
           {"waiting frames", frames_waiting(chosen) * input, true},
           {"references", references * reference},
           {"frames being coded", threads * reference},
           {"picture tables", luma},
           {"rate control", only_if(chosen.mode != RateMode::quality, threads * mebibyte)}}};
}

Footprint x265(const EncoderChoices& chosen) {
  const double unit = chosen.speed <= codecs::SpeedPreset::superfast ? 32 : 64;
  const double across = 2 * unit + 64;
  const double down = 2 * unit + 32;
  const double frame = 1.5 * padded_area(chosen, unit, across, down) * sample_bytes(chosen);
  const double half_size = 4 * (chosen.format.width / 2.0 + across) * (chosen.format.height / 2.0 + down);
  const double area = padded_area(chosen, unit, 0, 0);
  const double b_frames = chosen.b_frames;
  const double waiting = frames_waiting(chosen);
  const double coded =
      std::max(chosen.ref_frames, b_frames > 0 ? 2U : 1U) + (b_frames > 1 ? 2 : 1) + chosen.frame_threads;
  return {codecs::is_x265_before_4() ? "x265-before-4" : "x265",
          {{"fixed", mebibyte},
           {"waiting frames", waiting * (frame + half_size * sample_bytes(chosen)), true},
           {"lookahead tables", waiting * area / 256 * (2 * std::pow(b_frames + 2, 2) + 24 * (b_frames + 2)),
            true},
           {"references", coded * frame},
           {"reference tables", coded * area},
           {"frames being coded", chosen.frame_threads * area},
           {"threads", chosen.threads * mebibyte},
           {"rate control", only_if(chosen.mode != RateMode::quality, (waiting + coded) * area)},
           {"threads with 64x64 units", only_if(unit == 64, chosen.threads * mebibyte)},
           {"10-bit threads", only_if(chosen.format.bit_depth > 8, chosen.threads * mebibyte)}}};
}

Footprint svt_av1(const EncoderChoices& chosen) {
  const double bordered = padded_area(chosen, 64, 136, 136);
  const double area = padded_area(chosen, 64, 0, 0);
  const bool deep = chosen.format.bit_depth > 8;
  // These speeds try 4x4 and non-square blocks.
  const bool fine = chosen.speed >= codecs::SpeedPreset::slower;
  const double waiting = frames_waiting(chosen);
  const SvtParallelism parallelism = svt_parallelism(chosen);
  const double at_once = parallelism.pictures;
  const double coders = parallelism.block_coders * mebibyte;
  const double reference = bordered * sample_bytes(chosen);
  return {codecs::svt::has_levels() ? "svt-av1" : "svt-av1-before-2.3",
          {{"fixed", mebibyte},
           // SVT-AV1 keeps the two low bits of 10-bit input packed.
           {"waiting frames", waiting * 1.5 * bordered * (deep ? 1.25 : 1), true},
           {"motion tables", only_if(chosen.speed >= codecs::SpeedPreset::faster, waiting * area), true},
           {"more motion tables", only_if(chosen.speed >= codecs::SpeedPreset::medium, waiting * area), true},
           {"analysis threads", only_if(chosen.threads > 1, waiting * mebibyte), true},
           {"references", (9 + 4 * parallelism.spare_groups) * reference},
           {"filter threads", only_if(chosen.threads > 1, reference)},
           {"pictures being coded", at_once * area * sample_bytes(chosen)},
           {"fine picture tables", only_if(fine, at_once * area)},
           {"block coders", coders},
           {"10-bit block coders", only_if(deep, coders)},
           {"fine block coders", only_if(fine, coders)},
           {"128x128 block coders", only_if(chosen.speed == codecs::SpeedPreset::placebo, coders)}}};
}

Footprint vpx_vp9(const EncoderChoices& chosen) {
  const double frame = 1.5 * padded_area(chosen, 8, 320, 320) * sample_bytes(chosen);
  // At `veryfast` alone, libvpx's threads work on tile columns instead of rows.
  const std::uint32_t columns = std::max(std::bit_floor((chosen.format.width + 63) / 256), 1U);
  const std::uint32_t threads =
      chosen.speed == codecs::SpeedPreset::veryfast ? std::min(chosen.threads, columns) : chosen.threads;
  return {"libvpx",
          {{"fixed", mebibyte},
           {"waiting frames", frames_waiting(chosen) * frame, true},
           {"references", frame},
           {"picture tables", padded_area(chosen, 64, 0, 0)},
           {"threads", threads * mebibyte}}};
}

/// x264 starts each large frame on a huge page. The gap before it becomes resident if it gets huge pages too.
double alignment_gaps(const EncoderChoices& chosen) {
  const double luma = padded_area(chosen, 16, 128, 64) * sample_bytes(chosen);
  const auto gaps = [&](double planes, std::uint32_t frames) {
    return only_if(x264_allocation(planes * luma) >= huge_page, frames * huge_page);
  };
  return only_if(
      chosen.library == EncoderLibrary::x264,
      gaps(3, frames_inside(chosen)) + gaps(5, std::max(chosen.ref_frames, 4U) + chosen.frame_threads));
}

}  // namespace

std::uint32_t warm_up_frames(const EncoderChoices& chosen) {
  return frames_inside(chosen) + 2 * chosen.ref_frames + chosen.b_frames + 20;
}

Footprint encoder_footprint(const EncoderChoices& chosen) {
  switch (chosen.library) {
    case EncoderLibrary::x264:
      return x264(chosen);
    case EncoderLibrary::x265:
      return x265(chosen);
    case EncoderLibrary::svt_av1:
      return svt_av1(chosen);
    default:
      return vpx_vp9(chosen);
  }
}

Bytes encoder_bytes(const EncoderChoices& chosen, bool huge_pages_everywhere) {
  const double gaps = only_if(huge_pages_everywhere, alignment_gaps(chosen));
  return predict(encoder_footprint(chosen)) + Bytes{static_cast<std::uint64_t>(gaps)};
}

Bytes coded_frame_bytes(const EncoderChoices& chosen) {
  const double raw = 1.5 * padded_area(chosen, 2, 0, 0) * sample_bytes(chosen);
  const double halving = reorders(chosen.library) ? 6 : 8;
  const double frame = chosen.mode == RateMode::quality
                           ? raw * std::exp2(-chosen.quality / halving)
                           : std::min(raw, 4 * chosen.bitrate_kbps * 125.0 / chosen.format.frame_rate);
  const double frames =
      3 + (chosen.library == EncoderLibrary::svt_av1 ? codecs::av1_group_frames : chosen.frame_threads);
  return Bytes{static_cast<std::uint64_t>(frame * frames)};
}

WaitingFrames waiting_frames(const EncoderChoices& chosen) {
  Footprint footprint = encoder_footprint(chosen);
  std::erase_if(footprint.features, [](const Feature& feature) { return !feature.for_waiting_frames; });
  return {frames_waiting(chosen), predict(footprint)};
}

}  // namespace tidepool::pipeline::software
