#include "gst-plugin/pool/needs/x265.h"

#include <algorithm>
#include <array>

#include "gst-plugin/pool/needs/option_string.h"
#include "gst-plugin/support/introspect.h"

namespace tidepool::gst {
namespace {

constexpr std::uint32_t max_x265_lookahead = 250;
constexpr std::uint32_t max_x265_b_frames = 16;
constexpr std::uint32_t max_frame_threads = 16;

struct X265Preset {
  std::string_view name;
  X265Settings settings;
};

constexpr std::array x265_presets{
    X265Preset{"ultrafast", {5, 3, 1}}, X265Preset{"superfast", {10, 3, 1}},
    X265Preset{"veryfast", {15, 4, 2}}, X265Preset{"faster", {15, 4, 2}},
    X265Preset{"fast", {15, 4, 3}},     X265Preset{"slow", {25, 4, 4}},
    X265Preset{"slower", {40, 8, 5}},   X265Preset{"veryslow", {40, 8, 5}},
    X265Preset{"placebo", {60, 8, 5}},
};

}  // namespace

X265Settings X265Settings::preset(std::string_view name) {
  const auto* found = std::ranges::find(x265_presets, name, &X265Preset::name);
  return found == x265_presets.end() ? X265Settings{} : found->settings;
}

std::uint32_t X265Settings::frames_at_once(const RawStreamInfo& stream) const {
  if (frame_threads > 0) {
    return std::min(frame_threads, max_frame_threads);
  }
  const std::uint32_t pool = threads > 0 ? threads : stream.cpus;
  if (pool >= 32) {
    return stream.height > 2000 ? 6 : 5;
  }
  constexpr std::array steps{4U, 8U, 16U};
  return 1 +
         static_cast<std::uint32_t>(std::ranges::count_if(steps, [&](auto step) { return pool >= step; }));
}

std::vector<Need> needs_of(const X265Settings& settings, const RawStreamInfo& stream,
                           const std::string& stage) {
  const std::uint32_t lookahead = std::min(settings.lookahead, max_x265_lookahead);
  const std::uint32_t b_frames = std::min(settings.b_frames, max_x265_b_frames);
  const std::uint32_t threads = settings.frames_at_once(stream);
  if (lookahead == 0 && b_frames == 0) {
    return {Need{stage, reason::threads, threads == 1 ? 0 : threads}};
  }
  // x265 starts to encode two frames after it has received the lookahead and one run of B-frames, or three if
  // its lookahead thread is slow to start.
  return {
      Need{stage, reason::lookahead, lookahead, Lever{"option-string=rc-lookahead", lookahead, b_frames + 1}},
      Need{stage, reason::reordering, b_frames + 2},
      Need{stage, reason::threads, threads + 1},
  };
}

std::vector<Need> read_x265enc(GstElement* encoder, const RawStreamInfo& stream) {
  X265Settings settings = X265Settings::preset(text_property(encoder, "speed-preset"));
  const std::string tune = text_property(encoder, "tune");
  if (tune == "zerolatency") {
    settings.lookahead = settings.b_frames = 0;
    settings.frame_threads = 1;
  } else if (tune == "animation") {
    settings.b_frames += 2;
  }
  const OptionString options{text_property(encoder, "option-string")};
  options.apply("rc-lookahead", settings.lookahead);
  options.apply("bframes", settings.b_frames);
  options.apply("frame-threads", settings.frame_threads);
  options.apply("pools", settings.threads);
  return needs_of(settings, stream, name_of(encoder));
}

}  // namespace tidepool::gst
