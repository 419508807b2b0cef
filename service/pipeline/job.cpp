#include <array>

#include <fmt/core.h>
#include <tidepool/pipeline/errors.h>
#include <tidepool/pipeline/job.h>

#include "service/pipeline/container.h"
#include "service/pipeline/fields.h"

namespace tidepool {
namespace {

using namespace std::string_view_literals;
using pipeline::output_field;
using pipeline::video_field;

constexpr std::array engine_names{"auto"sv, "software"sv, "va"sv, "vpl"sv, "nvidia"sv};
constexpr std::array codec_names{"h264"sv, "hevc"sv, "av1"sv, "vp9"sv, "auto"sv};
constexpr std::array audio_codec_names{"auto"sv, "aac"sv, "opus"sv, "copy"sv, "none"sv};
constexpr std::array speed_names{"ultrafast"sv, "superfast"sv, "veryfast"sv, "faster"sv,   "fast"sv,
                                 "medium"sv,    "slow"sv,      "slower"sv,   "veryslow"sv, "placebo"sv};

constexpr std::array rate_control_names{"vbr"sv, "cbr"sv};

struct Range {
  const char* name;
  std::optional<std::uint32_t> VideoSettings::* member;
  std::uint32_t least;
  std::uint32_t most;
};

// What no encoder accepts. Each engine narrows these.
constexpr std::array ranges{
    Range{"width", &VideoSettings::width, 2, 8192},
    Range{"height", &VideoSettings::height, 2, 8192},
    Range{"bitrate_kbps", &VideoSettings::bitrate_kbps, 1, 2'000'000},
    Range{"max_bitrate_kbps", &VideoSettings::max_bitrate_kbps, 1, 2'000'000},
    Range{"lookahead", &VideoSettings::lookahead, 0, 250},
    Range{"async_depth", &VideoSettings::async_depth, 1, 64},
    Range{"b_frames", &VideoSettings::b_frames, 0, 16},
    Range{"ref_frames", &VideoSettings::ref_frames, 1, 16},
    Range{"keyframe_interval", &VideoSettings::keyframe_interval, 1, 1'000'000},
    Range{"threads", &VideoSettings::threads, 1, 128},
};

Result<> validate_path(const std::filesystem::path& path, std::string field) {
  if (path.empty()) {
    return fail(errc::invalid_job, "the path is empty", std::move(field));
  }
  if (path.native().find('\0') != std::string::npos) {
    return fail(errc::invalid_job, "the path contains a NUL character", std::move(field));
  }
  return {};
}

Result<> validate_video(const VideoSettings& video, std::size_t output) {
  for (const Range& range : ranges) {
    const auto& value = video.*range.member;
    if (value && (*value < range.least || *value > range.most)) {
      return fail(
          errc::invalid_job,
          fmt::format("{} must be from {} to {}, not {}", range.name, range.least, range.most, *value),
          video_field(range.name, output));
    }
  }
  if (video.bit_depth && *video.bit_depth != 8 && *video.bit_depth != 10) {
    return fail(errc::invalid_job, fmt::format("bit_depth must be 8 or 10, not {}", *video.bit_depth),
                video_field("bit_depth", output));
  }
  if (video.quality && video.bitrate_kbps) {
    return fail(errc::invalid_job, "give quality or bitrate_kbps, not both", video_field("quality", output));
  }
  if ((video.rate_control || video.max_bitrate_kbps) && !video.bitrate_kbps) {
    const char* name = video.rate_control ? "rate_control" : "max_bitrate_kbps";
    return fail(errc::invalid_job, fmt::format("{} needs bitrate_kbps", name), video_field(name, output));
  }
  if (video.max_bitrate_kbps &&
      (video.rate_control == RateControl::cbr || video.max_bitrate_kbps < video.bitrate_kbps)) {
    return fail(errc::invalid_job, "max_bitrate_kbps is for vbr, and must be at least bitrate_kbps",
                video_field("max_bitrate_kbps", output));
  }
  const double worst = video.codec == Codec::av1 || video.codec == Codec::vp9 ? 63 : 51;
  if (const double quality = video.quality.value_or(0); !(quality >= 0 && quality <= worst)) {
    return fail(
        errc::invalid_job,
        fmt::format("quality must be from 0 to {} for {}, not {}", worst, name_of(video.codec), quality),
        video_field("quality", output));
  }
  return {};
}

Result<> validate_output(const Output& output, std::size_t index) {
  if (auto valid = validate_path(output.path, output_field("path", index)); !valid) {
    return valid;
  }
  if (!pipeline::container_of(output.path)) {
    return fail(errc::invalid_job,
                fmt::format("'{}' does not end in a known container's extension: use {}",
                            output.path.filename().string(), pipeline::container_extensions),
                output_field("path", index));
  }
  return validate_video(output.video, index);
}

}  // namespace

std::span<const std::string_view> names_of(Engine /*unused*/) { return engine_names; }
std::span<const std::string_view> names_of(Codec /*unused*/) { return codec_names; }
std::span<const std::string_view> names_of(AudioCodec /*unused*/) { return audio_codec_names; }
std::span<const std::string_view> names_of(Speed /*unused*/) { return speed_names; }
std::span<const std::string_view> names_of(RateControl /*unused*/) { return rate_control_names; }

VideoSettings overlaid(VideoSettings base, const VideoSettings& changes) {
  if (changes.width || changes.height) {
    base.width = base.height = std::nullopt;
  }
  if (changes.quality || changes.bitrate_kbps) {
    base.quality.reset();
    base.bitrate_kbps = base.max_bitrate_kbps = std::nullopt;
    base.rate_control = changes.quality ? std::nullopt : base.rate_control;
  }
  const auto take = [&](auto... members) {
    ((base.*members = changes.*members ? changes.*members : base.*members), ...);
  };
  for (const Range& range : ranges) {
    take(range.member);
  }
  take(&VideoSettings::bit_depth, &VideoSettings::quality, &VideoSettings::speed,
       &VideoSettings::rate_control, &VideoSettings::low_power);
  base.codec = changes.codec == Codec::automatic ? base.codec : changes.codec;
  return base;
}

void Adjustment::apply_to(Job& job) const {
  if (output >= job.outputs.size() || (rendition && *rendition >= job.outputs[output].renditions.size())) {
    return;
  }
  VideoSettings& video = rendition ? job.outputs[output].renditions[*rendition] : job.outputs[output].video;
  for (const Range& range : ranges) {
    if (setting == range.name) {
      video.*range.member = to;
    }
  }
}

Result<> validate(const Job& job) {
  if (!job.device.empty() && job.engine == Engine::software) {
    return fail(errc::invalid_job, "the software engine uses no device", "/device");
  }
  if (auto valid = validate_path(job.input, "/input"); !valid) {
    return valid;
  }
  if (job.outputs.empty()) {
    return fail(errc::invalid_job, "a job needs an output", "/outputs");
  }
  for (std::size_t i = 0; i < job.outputs.size(); ++i) {
    if (auto valid = validate_output(job.outputs[i], i); !valid) {
      return valid;
    }
  }
  if (job.outputs.size() > 1) {
    return fail(errc::unsupported_setting, "a job has one output; submit a job for each", "/outputs");
  }
  return {};
}

}  // namespace tidepool
