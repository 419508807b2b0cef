#include <array>

#include <fmt/format.h>
#include <tidepool/pipeline/plan.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/spec/images.h"
#include "service/pipeline/spec/location.h"
#include "service/pipeline/spec/validation.h"
#include "service/pipeline/storage/conflicts.h"

namespace tidepool {
namespace {

using namespace std::string_view_literals;
using pipeline::output_field;
using pipeline::validate_path;
using namespace std::chrono_literals;

constexpr std::array engine_names{"auto"sv, "software"sv, "va"sv, "vpl"sv, "nvidia"sv};
constexpr std::array codec_names{"h264"sv, "hevc"sv, "av1"sv, "vp9"sv, "auto"sv, "copy"sv};
constexpr std::array audio_codec_names{"auto"sv, "aac"sv,  "opus"sv, "copy"sv, "none"sv,
                                       "mp3"sv,  "flac"sv, "pcm"sv,  "ac3"sv};
constexpr std::array speed_names{"ultrafast"sv, "superfast"sv, "veryfast"sv, "faster"sv,   "fast"sv,
                                 "medium"sv,    "slow"sv,      "slower"sv,   "veryslow"sv, "placebo"sv};
constexpr std::array rate_control_names{"vbr"sv, "cbr"sv};
constexpr std::array profile_names{"baseline"sv, "main"sv, "high"sv};
constexpr std::array position_names{"top-left"sv, "top"sv,         "top-right"sv, "left"sv,        "center"sv,
                                    "right"sv,    "bottom-left"sv, "bottom"sv,    "bottom-right"sv};
constexpr std::array metadata_policy_names{"keep"sv, "none"sv};
constexpr std::array basis_names{"estimated"sv, "measured"sv};

constexpr std::size_t most_outputs = 16;

Result<> validate_ladder(const Output& output, const pipeline::Container& container) {
  if (!container.is_package() && (!output.renditions.empty() || output.segment_length)) {
    const char* name = output.renditions.empty() ? "segment_seconds" : "renditions";
    return fail(errc::invalid_job,
                fmt::format("only a ladder ({}) has {}, whether its own or a preset's",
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

/// The errors point at the fields of the first output, and the caller rewrites them.
Result<> validate_output(const Output& output, const Trim& trim) {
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
  if (output.images || pipeline::image_type_of(output)) {
    return validate_images(output, *container, trim);
  }
  return validate_ladder(output, *container)
      .and_then([&] { return validate_videos(output, *container); })
      .and_then([&] { return validate_audio(output.audio, *container); })
      .and_then([&] { return validate_subtitles(output, *container); });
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
std::span<const std::string_view> names_of(Profile /*unused*/) { return profile_names; }
std::span<const std::string_view> names_of(OverlayPosition /*unused*/) { return position_names; }
std::span<const std::string_view> names_of(MetadataPolicy /*unused*/) { return metadata_policy_names; }
std::span<const std::string_view> names_of(Basis /*unused*/) { return basis_names; }

Result<> pipeline::validate_path(const std::filesystem::path& path, std::string field) {
  if (path.empty()) {
    return fail(errc::invalid_job, "the path is empty", std::move(field));
  }
  if (path.native().find('\0') != std::string::npos) {
    return fail(errc::invalid_job, "the path contains a NUL character", std::move(field));
  }
  return {};
}

Result<> pipeline::validate_input(const std::filesystem::path& input) {
  return validate_path(input, "/input").and_then([&] { return Location{input}.validate_as_input(); });
}

Result<> validate(const Job& job) {
  if (!job.device.empty() && job.engine == Engine::software) {
    return fail(errc::invalid_job, "the software engine uses no device", "/device");
  }
  if (auto valid = pipeline::validate_input(job.input); !valid) {
    return valid;
  }
  if (job.outputs.empty()) {
    return fail(errc::invalid_job, "a job needs an output", "/outputs");
  }
  if (job.outputs.size() > most_outputs) {
    return fail(errc::invalid_job, fmt::format("a job has at most {} outputs", most_outputs), "/outputs");
  }
  for (std::uint32_t index = 0; index < job.outputs.size(); ++index) {
    if (auto valid = validate_output(job.outputs[index], job.trim); !valid) {
      return fail(pipeline::OutputIndex{index}.locate(std::move(valid.error())));
    }
  }
  return pipeline::check_distinct(pipeline::normalized_outputs(job)).and_then([&] {
    return validate_trim(job.trim);
  });
}

}  // namespace tidepool
