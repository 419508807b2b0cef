#include <array>
#include <set>

#include <fmt/format.h>
#include <tidepool/pipeline/plan.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/spec/location.h"
#include "service/pipeline/storage/conflicts.h"

namespace tidepool {
namespace {

using namespace std::string_view_literals;
using pipeline::output_field;
using pipeline::video_field;
using namespace std::chrono_literals;

constexpr std::array engine_names{"auto"sv, "software"sv, "va"sv, "vpl"sv, "nvidia"sv};
constexpr std::array codec_names{"h264"sv, "hevc"sv, "av1"sv, "vp9"sv, "auto"sv};
constexpr std::array audio_codec_names{"auto"sv, "aac"sv, "opus"sv, "copy"sv, "none"sv};
constexpr std::array speed_names{"ultrafast"sv, "superfast"sv, "veryfast"sv, "faster"sv,   "fast"sv,
                                 "medium"sv,    "slow"sv,      "slower"sv,   "veryslow"sv, "placebo"sv};
constexpr std::array rate_control_names{"vbr"sv, "cbr"sv};
constexpr std::array basis_names{"estimated"sv, "measured"sv};

constexpr std::size_t most_outputs = 16;

struct Range {
  const char* name;
  std::optional<std::uint32_t> VideoSettings::* member;
  std::uint32_t least;
  std::uint32_t most;
};

// No encoder accepts a value outside these ranges. Each engine narrows them further.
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

Result<> validate_video(const VideoSettings& video) {
  for (const Range& range : ranges) {
    const auto& value = video.*range.member;
    if (value && (*value < range.least || *value > range.most)) {
      return fail(
          errc::invalid_job,
          fmt::format("{} must be from {} to {}, not {}", range.name, range.least, range.most, *value),
          video_field(range.name));
    }
  }
  if (video.bit_depth && *video.bit_depth != 8 && *video.bit_depth != 10) {
    return fail(errc::invalid_job, fmt::format("bit_depth must be 8 or 10, not {}", *video.bit_depth),
                video_field("bit_depth"));
  }
  if (video.quality && video.bitrate_kbps) {
    return fail(errc::invalid_job, "give quality or bitrate_kbps, not both", video_field("quality"));
  }
  if ((video.rate_control || video.max_bitrate_kbps) && !video.bitrate_kbps) {
    const char* name = video.rate_control ? "rate_control" : "max_bitrate_kbps";
    return fail(errc::invalid_job, fmt::format("{} needs bitrate_kbps", name), video_field(name));
  }
  if (video.max_bitrate_kbps &&
      (video.rate_control == RateControl::cbr || video.max_bitrate_kbps < video.bitrate_kbps)) {
    return fail(errc::invalid_job,
                fmt::format("max_bitrate_kbps is for vbr, and must be at least the bitrate_kbps of {}",
                            *video.bitrate_kbps),
                video_field("max_bitrate_kbps"));
  }
  const double worst = video.codec == Codec::av1 || video.codec == Codec::vp9 ? 63 : 51;
  if (const double quality = video.quality.value_or(0); !(quality >= 0 && quality <= worst)) {
    return fail(
        errc::invalid_job,
        fmt::format("quality must be from 0 to {} for {}, not {}", worst, name_of(video.codec), quality),
        video_field("quality"));
  }
  return {};
}

Result<> validate_audio(const AudioSettings& audio, const pipeline::Container& container) {
  const auto invalid = [](const std::string& setting, const std::string& why) {
    return fail(errc::invalid_job, why, output_field("audio/" + setting));
  };
  const bool encodes = audio.codec != AudioCodec::copy && audio.codec != AudioCodec::none;
  if (!encodes && (audio.channels || audio.bitrate_kbps)) {
    const char* name = audio.channels ? "channels" : "bitrate_kbps";
    return invalid(name, fmt::format("{} is for audio that is encoded, not for the audio codec {}", name,
                                     name_of(audio.codec)));
  }
  if (audio.codec == AudioCodec::none && audio.tracks && !audio.tracks->empty()) {
    return invalid("tracks", "the audio codec none leaves every track out");
  }
  if (audio.tracks && std::set(audio.tracks->begin(), audio.tracks->end()).size() != audio.tracks->size()) {
    return invalid("tracks", "an audio track is named twice");
  }
  if (audio.channels && (*audio.channels < 1 || *audio.channels > 8)) {
    return invalid("channels", fmt::format("channels must be from 1 to 8, not {}", *audio.channels));
  }
  if (audio.bitrate_kbps && (*audio.bitrate_kbps < 8 || *audio.bitrate_kbps > 2048)) {
    return invalid("bitrate_kbps", fmt::format("the audio's bitrate_kbps must be from 8 to 2048, not {}",
                                               *audio.bitrate_kbps));
  }
  if (encodes && audio.codec != AudioCodec::automatic &&
      !pipeline::lists(container.audio, name_of(audio.codec))) {
    return fail(errc::unsupported_setting,
                fmt::format("{} cannot hold {}", container.name(), name_of(audio.codec)),
                output_field("audio/codec"));
  }
  return {};
}

Result<> validate_ladder(const Output& output, const pipeline::Container& container) {
  if (!container.is_package() && (!output.renditions.empty() || output.segment_length)) {
    const char* name = output.renditions.empty() ? "segment_seconds" : "renditions";
    return fail(errc::invalid_job,
                fmt::format("only an {} output has {}, whether its own or a preset's",
                            pipeline::container_extensions(true), name),
                output_field(name));
  }
  if (output.segment_length && (*output.segment_length < 500ms || *output.segment_length > 60s)) {
    return fail(errc::invalid_job, "segment_seconds must be from 0.5 to 60", output_field("segment_seconds"));
  }
  if (output.renditions.size() > most_outputs) {
    return fail(errc::invalid_job, fmt::format("an output has at most {} renditions", most_outputs),
                output_field("renditions"));
  }
  return {};
}

Result<> validate_videos(const Output& output, const pipeline::Container& container) {
  const std::vector<VideoSettings> videos = pipeline::videos_of(output);
  Result<> valid;
  for (std::uint32_t index = 0; index < videos.size() && valid; ++index) {
    const VideoSettings& video = videos[index];
    valid = validate_video(video);
    if (valid && !container.video.empty() && !pipeline::lists(container.video, name_of(video.codec))) {
      valid = fail(errc::unsupported_setting,
                   fmt::format("{} cannot hold {}; it takes: {}", container.name(), name_of(video.codec),
                               container.video),
                   video_field("codec"));
    } else if (valid && video.keyframe_interval != videos.front().keyframe_interval) {
      valid = fail(errc::invalid_job,
                   "the renditions' keyframes must fall together, so they share one keyframe_interval",
                   video_field("keyframe_interval"));
    }
    // If the wrong value comes from the output's own `video`, the error points there and not at the
    // rendition.
    const Result<> shared = validate_video(overlaid({.codec = video.codec}, output.video));
    if (!valid && !output.renditions.empty() && (shared || shared.error().field != valid.error().field)) {
      return fail(pipeline::OutputIndex{0, index}.locate(valid.error()));
    }
  }
  return valid;
}

/// The errors point at the fields of the first output, and the caller rewrites them.
Result<> validate_output(const Output& output) {
  if (auto valid = validate_path(output.path, output_field("path")).and_then([&] {
        return pipeline::Location{output.path}.validate_as_output();
      });
      !valid) {
    return valid;
  }
  const pipeline::Container* container = pipeline::container_of(output.path);
  if (container == nullptr) {
    return fail(errc::invalid_job,
                fmt::format("'{}' does not end in a known container's extension: use one of {}",
                            pipeline::shown(output.path), pipeline::container_extensions()),
                output_field("path"));
  }
  return validate_ladder(output, *container)
      .and_then([&] { return validate_videos(output, *container); })
      .and_then([&] { return validate_audio(output.audio, *container); });
}

Result<> validate_trim(const Trim& trim) {
  const std::chrono::nanoseconds start = trim.start.value_or(0ns);
  if (start < 0ns || start > longest_time) {
    return fail(errc::invalid_job, "the trim must start at zero or later, and within the input",
                "/trim/start_seconds");
  }
  if (trim.end && (*trim.end <= start || *trim.end > longest_time)) {
    return fail(errc::invalid_job,
                fmt::format("the trim must end after it starts, and within {} seconds", longest_time.count()),
                "/trim/end_seconds");
  }
  return {};
}

}  // namespace

std::span<const std::string_view> names_of(Engine /*unused*/) { return engine_names; }
std::span<const std::string_view> names_of(Codec /*unused*/) { return codec_names; }
std::span<const std::string_view> names_of(AudioCodec /*unused*/) { return audio_codec_names; }
std::span<const std::string_view> names_of(Speed /*unused*/) { return speed_names; }
std::span<const std::string_view> names_of(RateControl /*unused*/) { return rate_control_names; }
std::span<const std::string_view> names_of(Basis /*unused*/) { return basis_names; }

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
  if (auto valid = validate_path(job.input, "/input").and_then([&] {
        return pipeline::Location{job.input}.validate_as_input();
      });
      !valid) {
    return valid;
  }
  if (job.outputs.empty()) {
    return fail(errc::invalid_job, "a job needs an output", "/outputs");
  }
  if (job.outputs.size() > most_outputs) {
    return fail(errc::invalid_job, fmt::format("a job has at most {} outputs", most_outputs), "/outputs");
  }
  for (std::uint32_t index = 0; index < job.outputs.size(); ++index) {
    if (auto valid = validate_output(job.outputs[index]); !valid) {
      return fail(pipeline::OutputIndex{index}.locate(std::move(valid.error())));
    }
  }
  return pipeline::check_distinct(pipeline::normalized_outputs(job)).and_then([&] {
    return validate_trim(job.trim);
  });
}

}  // namespace tidepool
