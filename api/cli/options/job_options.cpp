#include "api/cli/options/job_options.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>

#include <fmt/format.h>

#include "api/cli/options/flag_values.h"
#include "api/cli/options/presets.h"
#include "api/cli/options/text_file.h"
#include "service/pipeline/fields.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/spec/location.h"
#include "service/pipeline/storage/errors.h"
#include "service/queue/errors.h"
#include "service/wire/conversions.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;
namespace json = wire::json;
using pipeline::container_of;
using pipeline::shown;

/// Converts a flag's text to the JSON value that a job file would have for it.
json::value value_of(const std::string& text) {
  Result<json::value> value = wire::parse(text);
  return value && (value->is_number() || value->is_bool()) ? std::move(*value) : wire::to_json(text);
}

Error in_file(const std::string& name, Error error) {
  error.message = fmt::format("{}: {}", name, error.message);
  return error;
}

/// Reads flags with the decoder for job files, so that both accept the same values. An error names the flag,
/// which is `prefix` followed by the offending field.
template <class T>
Result<> apply(const std::string& prefix, const json::value& value, T& into) {
  return wire::decode(value, into)
      .map([&](const T& changed) { into = changed; })
      .map_error([&](const Error& error) {
        const std::string field = error.field.substr(error.field.rfind('/') + 1);
        const std::string cause = error.message.substr(error.message.find(" must be"));
        return fail(errc::invalid_setting, flag_for(prefix + field) + cause).value();
      });
}

/// Returns the job file's JSON, or the equivalent JSON for IN and OUT.
Result<json::value> job_document(const JobOptions& options) {
  if (options.job_file && !options.files.empty()) {
    return fail(errc::invalid_setting, "give IN and OUT, or --job FILE, not both");
  }
  if (options.job_file) {
    return read_text_file(*options.job_file).and_then([&](const std::string& text) {
      return wire::parse(text).map_error(
          [&](Error error) { return in_file(*options.job_file, std::move(error)); });
    });
  }
  if (options.files.size() < 2) {
    return fail(errc::invalid_setting, "give IN and OUT, or --job FILE");
  }
  json::array outputs;
  for (const std::string& path : std::span{options.files}.subspan(1)) {
    outputs.push_back(json::object{{"path", path}});
  }
  return json::value(json::object{{"input", options.files.front()}, {"outputs", std::move(outputs)}});
}

/// Sets each output's preset to `flag`, if that is given, and returns whether any output names a preset. A
/// document that is not shaped like a job is left for the decoder to refuse.
bool name_presets(json::value& job, const std::optional<std::string>& flag) {
  json::value* outputs = job.is_object() ? job.get_object().if_contains("outputs") : nullptr;
  if (outputs == nullptr || !outputs->is_array()) {
    return false;
  }
  bool named = false;
  for (json::value& output : outputs->get_array()) {
    if (json::object* object = output.if_object()) {
      if (flag) {
        (*object)["preset"] = *flag;
      }
      named |= object->contains("preset");
    }
  }
  return named;
}

Result<jobs::Submission> decoded(const json::value& document, const wire::Presets& presets,
                                 const JobOptions& options) {
  return wire::decode(document, jobs::Submission{}, presets).map_error([&](const Error& error) {
    const bool of_flag = options.preset && error.is(errc::unknown_preset);
    return options.job_file && !of_flag ? in_file(*options.job_file, error) : error;
  });
}

Result<> apply_video_flags(const JobOptions& options, Output& output) {
  json::object video;
  for (const auto& [field, text] : options.video) {
    video[field] = value_of(text);
  }
  return apply("", json::object{{"path", output.path.native()}, {"video", std::move(video)}}, output);
}

Result<> apply_audio_flags(const JobOptions& options, AudioSettings& into) {
  if (options.no_audio && !options.audio.empty()) {
    return fail(errc::invalid_setting, fmt::format("give --no-audio or {}, not both",
                                                   flag_for("audio_" + options.audio.begin()->first)));
  }
  json::object audio;
  if (options.no_audio) {
    audio["codec"] = wire::to_json(AudioCodec::none);
  }
  for (const auto& [field, text] : options.audio) {
    if (field != "tracks") {
      audio[field] = value_of(text);
    } else if (const auto tracks = tracks_from(text)) {
      audio[field] = wire::to_json(*tracks);
    } else {
      return fail(tracks.error());
    }
  }
  return apply("audio_", audio, into);
}

Result<> apply_time_flag(const char* flag, const std::optional<std::string>& text,
                         std::optional<std::chrono::nanoseconds>& into) {
  return text ? time_from(flag, *text).map([&](std::chrono::nanoseconds time) { into = time; }) : Result<>{};
}

Result<> apply_hls_flags(const JobOptions& options, Output& output) {
  if (options.renditions) {
    Result<std::vector<VideoSettings>> renditions = renditions_from(*options.renditions);
    if (!renditions) {
      return fail(renditions.error());
    }
    output.renditions = std::move(*renditions);
  }
  return apply_time_flag("--segment-seconds", options.segment_seconds, output.segment_length);
}

bool is_playlist(const Output& output) {
  const pipeline::Container* container = container_of(output.path);
  return container != nullptr && container->is_package();
}

Result<> apply_job_flags(const JobOptions& options, Job& job) {
  job.device = options.device.value_or(job.device);
  job.fit |= options.fit;
  job.allow_truncated |= options.allow_truncated;
  job.allow_damaged |= options.allow_damaged;
  Result<> applied = (options.engine ? apply("engine", value_of(*options.engine), job.engine) : Result<>{})
                         .and_then([&] { return apply_time_flag("--start", options.start, job.trim.start); })
                         .and_then([&] { return apply_time_flag("--end", options.end, job.trim.end); });
  // If no output is a playlist, the HLS flags apply to every output, so that validation refuses them instead
  // of their being ignored.
  const bool has_playlist = std::ranges::any_of(job.outputs, is_playlist);
  for (Output& output : job.outputs) {
    output.overwrite |= options.overwrite;
    output.subtitles &= !options.no_subtitles;
    applied =
        applied.and_then([&] { return apply_video_flags(options, output); })
            .and_then([&] { return apply_audio_flags(options, output.audio); })
            .and_then([&] {
              return is_playlist(output) || !has_playlist ? apply_hls_flags(options, output) : Result<>{};
            });
  }
  return applied;
}

Result<> apply_service_flags(const JobOptions& options, jobs::Submission& into) {
  for (const std::string& text : options.labels) {
    const auto label = label_from(text);
    if (!label) {
      return fail(label.error());
    }
    into.labels[label->first] = label->second;
  }
  into.webhook = options.webhook ? options.webhook : into.webhook;
  return options.priority ? apply("priority", value_of(*options.priority), into.job.priority) : Result<>{};
}

std::span<const std::string> outputs_of(const JobOptions& options) {
  return std::span{options.files}.subspan(std::min<std::size_t>(options.files.size(), 1));
}

/// Suggests the shell loop that the user probably meant. `output` has the extension of a known container.
std::string loop_advice(const JobOptions& options, const fs::path& output) {
  return fmt::format(
      "Only the first file, '{}', is an input. To {} each of several files, use a loop: "
      R"(for f in *{}; do tidepool {} "$f" "out/$f"; done)",
      shown(options.files.front()), options.command, output.extension().native(), options.command);
}

/// Whether the outputs look like the result of a wildcard: one has the same container as IN, or their names
/// are unrelated. `clip.mp4` and `clip.webm` count as related.
bool looks_like_inputs(const JobOptions& options) {
  const pipeline::Container* const input = container_of(shown(options.files.front()));
  const std::span<const std::string> outputs = outputs_of(options);
  return std::ranges::any_of(outputs, [&](const fs::path& output) {
    return container_of(output) == input || output.stem() != fs::path{outputs.front()}.stem();
  });
}

}  // namespace

Result<jobs::Submission> submission_from(const JobOptions& options,
                                         const std::function<Result<wire::Presets>()>& known_presets) {
  return job_document(options)
      .and_then([&](json::value document) {
        return (name_presets(document, options.preset) ? known_presets() : wire::Presets{})
            .and_then(
                [&](wire::Presets known) { return presets_from(options.presets_dir, std::move(known)); })
            .and_then([&](const wire::Presets& presets) { return decoded(document, presets, options); });
      })
      .and_then([&](jobs::Submission submission) {
        return apply_job_flags(options, submission.job)
            .and_then([&] { return apply_service_flags(options, submission); })
            .map([&] { return std::move(submission); });
      });
}

Result<Job> job_from(const JobOptions& options) {
  return submission_from(options, wire::built_in_presets)
      .and_then([](jobs::Submission submission) -> Result<Job> {
        // Labels and a priority are harmless in a local run, but the user would wait in vain for a webhook.
        if (submission.webhook) {
          return fail(errc::invalid_job, "only the service calls a webhook", "/webhook");
        }
        return std::move(submission.job);
      });
}

Result<> check_outputs_differ(const JobOptions& options) {
  const std::span<const std::string> outputs = outputs_of(options);
  std::map<const pipeline::Container*, std::size_t> first_with;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const pipeline::Container* const container = container_of(outputs[index]);
    if (container == nullptr || !pipeline::Location{outputs[index]}.is_local()) {
      continue;
    }
    if (const auto [first, is_new] = first_with.emplace(container, index); !is_new) {
      return fail(errc::invalid_job,
                  fmt::format("'{}' and '{}' are both outputs, and would come out identical; outputs with "
                              "different settings need --job FILE. {}",
                              outputs[first->second], outputs[index], loop_advice(options, outputs[index])),
                  pipeline::output_field("path", index));
    }
  }
  return {};
}

Error explain_existing_output(Error error, const JobOptions& options) {
  const std::span<const std::string> outputs = outputs_of(options);
  if (!error.is(errc::output_exists) || outputs.empty() || options.overwrite) {
    return error;
  }
  std::string name = "an output";
  fs::path output = outputs.front();
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (error.field == pipeline::output_field("path", index)) {
      output = outputs[index];
      name = fmt::format("'{}'", shown(output));
    }
  }
  // The rest of the message lists outputs that were already published, so it is kept.
  const std::size_t advice = error.message.find(pipeline::existing_output_advice);
  const std::string rest = advice == std::string::npos
                               ? ""
                               : error.message.substr(advice + pipeline::existing_output_advice.size());
  error.message =
      looks_like_inputs(options)
          ? fmt::format("{} already exists; choose another name. {}", name, loop_advice(options, output))
          : fmt::format(
                "{} already exists; choose another name, or give --overwrite to replace it with a "
                "transcode of '{}'",
                name, shown(options.files.front()));
  error.message += rest;
  return error;
}

}  // namespace tidepool::cli
