#include "gst-plugin/pool/needs/x26x.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "gst-plugin/support/introspect.h"

namespace tidepool::gst {
namespace {

std::optional<std::uint32_t> parse_value(std::string_view text) {
  if (text == "true" || text == "yes") {
    return 1;
  }
  if (text == "false" || text == "no") {
    return 0;
  }
  std::uint32_t value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  return parsed.ec == std::errc{} ? std::optional{value} : std::nullopt;
}

// These two limits are the same in both libraries.
constexpr std::uint32_t max_lookahead = 250;
constexpr std::uint32_t max_b_frames = 16;

constexpr std::uint32_t trellis = 2;
constexpr std::uint32_t max_threads = 128;
constexpr std::int64_t tune_zero_latency = 0x4;

struct X264Preset {
  std::string_view name;
  X264Settings settings;
};

constexpr std::array presets{
    X264Preset{"ultrafast", {0, 0, 1, 0, false}},
    X264Preset{"superfast", {0, 3, 1, 1, false}},
    X264Preset{"veryfast", {10, 3, 1}},
    X264Preset{"faster", {20, 3, 2}},
    X264Preset{"fast", {30, 3, 2}},
    X264Preset{"slow", {50, 3, 5}},
    X264Preset{"slower", {60, 3, 8, trellis}},
    X264Preset{"veryslow", {60, 8, 16, trellis}},
    X264Preset{"placebo", {60, 16, 16, trellis}},
};

void apply_tuning(GstElement* encoder, X264Settings& settings) {
  if (text_property(encoder, "psy-tune") == "animation") {
    settings.b_frames += 2;
  }
  if ((number_property(encoder, "tune").value_or(0) & tune_zero_latency) != 0) {
    settings.lookahead = settings.b_frames = 0;
    settings.sync_lookahead = 0;
    settings.sliced_threads = true;
    settings.mb_tree = settings.awaits_next_time = false;
  }
}

void apply_options(const OptionString& options, X264Settings& settings) {
  options.apply("rc-lookahead", settings.lookahead);
  options.apply("bframes", settings.b_frames);
  options.apply("b-adapt", settings.b_adapt);
  options.apply("threads", settings.threads);
  settings.mb_tree = options.get("mbtree").value_or(settings.mb_tree) != 0;
  settings.sliced_threads = options.get("sliced-threads").value_or(settings.sliced_threads) != 0;
  if (const auto frames = options.get("sync-lookahead")) {
    settings.sync_lookahead = frames;
  }
}

template <class T>
void apply_property(GstElement* encoder, const char* name, T& setting) {
  if (const auto value = changed_property(encoder, name)) {
    setting = static_cast<T>(*value);
  }
}

/// Applies the settings in x264enc's order: the preset, the tuning, the option string, then the properties
/// that were set.
X264Settings read_settings(GstElement* encoder) {
  X264Settings settings = X264Settings::preset(text_property(encoder, "speed-preset"));
  apply_tuning(encoder, settings);
  apply_options(OptionString{text_property(encoder, "option-string")}, settings);
  apply_property(encoder, "rc-lookahead", settings.lookahead);
  apply_property(encoder, "bframes", settings.b_frames);
  apply_property(encoder, "b-adapt", settings.b_adapt);
  apply_property(encoder, "threads", settings.threads);
  apply_property(encoder, "mb-tree", settings.mb_tree);
  apply_property(encoder, "sliced-threads", settings.sliced_threads);
  apply_property(encoder, "sync-lookahead", settings.sync_lookahead);
  const bool constant_quantizer = text_property(encoder, "pass") == "quant";
  settings.mb_tree = settings.mb_tree && !constant_quantizer;
  settings.vbv = !constant_quantizer && count_property(encoder, "vbv-buf-capacity") > 0;
  return settings;
}

/// The frames that x264enc keeps between calls.
std::vector<Need> needs_of(const X264Settings& settings, const RawStreamInfo& stream,
                           const std::string& stage) {
  const std::uint32_t b_frames = std::min(settings.b_frames, max_b_frames);
  const std::uint32_t reordering =
      settings.b_adapt == trellis && b_frames > 0 ? std::max(b_frames, 3U) * 4 : b_frames;
  const std::uint32_t lookahead =
      settings.mb_tree || settings.vbv ? std::min(settings.lookahead, max_lookahead) : 0;
  const std::uint32_t threads = settings.frame_threads(stream);
  const std::uint32_t sync =
      threads == 1 ? 0 : std::min(settings.sync_lookahead.value_or(b_frames + 1), max_lookahead);
  return {
      lookahead > reordering
          ? Need{stage, reason::lookahead, lookahead, Lever{"rc-lookahead", lookahead, reordering}}
          : Need{stage, reason::reordering, reordering},
      Need{stage, reason::threads, threads - 1 + sync, Lever{"threads", threads, 2}},
      Need{stage, reason::in_flight, stream.frame_rate == 0 && settings.awaits_next_time ? 1U : 0U},
  };
}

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

/// The frames that x265enc keeps between calls.
std::vector<Need> needs_of(const X265Settings& settings, const RawStreamInfo& stream,
                           const std::string& stage) {
  const std::uint32_t lookahead = std::min(settings.lookahead, max_lookahead);
  const std::uint32_t b_frames = std::min(settings.b_frames, max_b_frames);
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

}  // namespace

OptionString::OptionString(std::string_view text) {
  while (!text.empty()) {
    std::string option{text.substr(0, text.find(':'))};
    text.remove_prefix(std::min(text.size(), option.size() + 1));
    std::erase(option, ' ');
    std::ranges::replace(option, '_', '-');

    const std::size_t equals = option.find('=');
    const std::string name = option.substr(0, equals);
    const auto value = equals == std::string::npos ? 1 : parse_value(option.substr(equals + 1));
    if (!value) {
      values_.erase(name);
    } else if (name.starts_with("no-")) {
      values_[name.substr(3)] = *value == 0 ? 1 : 0;
    } else {
      values_[name] = *value;
    }
  }
}

std::optional<std::uint32_t> OptionString::get(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional{found->second};
}

X264Settings X264Settings::preset(std::string_view name) {
  const auto* found = std::ranges::find(presets, name, &X264Preset::name);
  return found == presets.end() ? X264Settings{} : found->settings;
}

std::uint32_t X264Settings::frame_threads(const RawStreamInfo& stream) const {
  if (sliced_threads) {
    return 1;
  }
  const std::uint32_t automatic = std::min(stream.cpus * 3 / 2, (stream.height + 15) / 16 / 2);
  return std::clamp(threads == 0 ? automatic : threads, 1U, max_threads);
}

std::vector<Need> read_x264enc(GstElement* encoder, const RawStreamInfo& stream,
                               std::optional<std::uint32_t> declared) {
  const X264Settings settings = read_settings(encoder);
  const std::string stage = name_of(encoder);
  std::vector<Need> needs = needs_of(settings, stream, stage);
  if (declared.value_or(0) == 0) {
    return needs;
  }
  // A property that was set to its default value overrides the preset, but cannot be told from an unset one.
  // Try both readings, and use the one that matches the declared total.
  const std::uint64_t kept = *declared - 1;
  for (const std::uint32_t b_frames : {settings.b_frames, count_property(encoder, "bframes")}) {
    for (const std::uint32_t lookahead : {settings.lookahead, count_property(encoder, "rc-lookahead")}) {
      X264Settings candidate = settings;
      candidate.b_frames = b_frames;
      candidate.lookahead = lookahead;
      if (auto exact = needs_of(candidate, stream, stage); total_frames(exact) == kept) {
        return exact;
      }
    }
  }
  // Otherwise attribute the difference to the lookahead, which x264 shortens to the keyframe interval, for
  // example.
  if (const std::uint64_t rest = total_frames(needs) - needs.front().frames; kept >= rest) {
    const auto frames = static_cast<std::uint32_t>(kept - rest);
    needs.front().frames = frames;
    if (auto& lever = needs.front().lever) {
      lever->value = frames;
    }
    return needs;
  }
  return {Need{stage, reason::declared, static_cast<std::uint32_t>(kept)}};
}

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
