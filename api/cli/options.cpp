#include "api/cli/options.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>

#include <fmt/core.h>

#include "api/cli/flag_values.h"
#include "api/cli/presets.h"
#include "service/jobs/errors.h"
#include "service/jobs/submission.h"
#include "service/pipeline/definition/container.h"
#include "service/wire/forms.h"

namespace tidepool::cli {
namespace {

namespace json = wire::json;

Result<std::optional<Bytes>> size_from(const std::optional<std::string>& text, std::string_view name) {
  if (!text || *text == "auto") {
    return std::nullopt;
  }
  if (const std::optional<Bytes> size = parse_bytes(*text)) {
    return size;
  }
  return fail(errc::invalid_setting,
              fmt::format("the {} must be a size such as 512MiB or 2G, or auto, not '{}'", name, *text));
}

/// A flag's text as the value that a job file would have in its place.
json::value value_of(const std::string& text) {
  Result<json::value> value = wire::parse(text);
  return value && (value->is_number() || value->is_bool()) ? std::move(*value) : wire::to_json(text);
}

Error in_file(const std::string& name, Error error) {
  error.message = fmt::format("{}: {}", name, error.message);
  return error;
}

/// Reads flags with the decoder of job files, so that both take the same values. `prefix` and the field at
/// fault make the name of a flag.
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

/// The job file, or the one that IN and OUT stand for.
Result<json::value> job_document(const JobOptions& options) {
  if (options.job_file && !options.files.empty()) {
    return fail(errc::invalid_setting, "give IN and OUT, or --job FILE, not both");
  }
  if (options.job_file) {
    return read_settings_file(*options.job_file).and_then([&](const std::string& text) {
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

/// Labels, like a priority, change nothing here. A webhook would be waited for in vain.
Result<Job> job_alone(jobs::Submission submission) {
  if (submission.webhook) {
    return fail(errc::invalid_job, "only the service calls a webhook", "/webhook");
  }
  return std::move(submission.job);
}

/// What is not shaped like a job is left for the decoder to refuse.
void name_preset(json::value& job, const std::string& name) {
  json::value* outputs = job.is_object() ? job.get_object().if_contains("outputs") : nullptr;
  if (outputs == nullptr || !outputs->is_array()) {
    return;
  }
  for (json::value& output : outputs->get_array()) {
    if (json::object* object = output.if_object()) {
      (*object)["preset"] = name;
    }
  }
}

Result<Job> base_job(const JobOptions& options, const wire::Presets& presets) {
  return job_document(options).and_then([&](json::value document) {
    if (options.preset) {
      name_preset(document, *options.preset);
    }
    return wire::decode(document, jobs::Submission{}, presets)
        .and_then(job_alone)
        .map_error([&](const Error& error) {
          const bool of_flag = options.preset && error.is(errc::unknown_preset);
          return options.job_file && !of_flag ? in_file(*options.job_file, error) : error;
        });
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
  const pipeline::Container* container = pipeline::container_of(output.path);
  return container != nullptr && container->is_hls();
}

Result<Job> with_flags(Job job, const JobOptions& options) {
  job.device = options.device.value_or(job.device);
  job.fit |= options.fit;
  job.allow_truncated |= options.allow_truncated;
  Result<> applied = (options.engine ? apply("engine", value_of(*options.engine), job.engine) : Result<>{})
                         .and_then([&] { return apply_time_flag("--start", options.start, job.trim.start); })
                         .and_then([&] { return apply_time_flag("--end", options.end, job.trim.end); });
  // Without a playlist the flags for one go to every output, so that they are refused and not ignored.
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
  return applied.map([&] { return std::move(job); });
}

}  // namespace

std::string flag_for(std::string field) {
  std::ranges::replace(field, '_', '-');
  return "--" + field;
}

Result<StatedLimits> limits_from(const BudgetOptions& options) {
  if (options.name && (options.name->empty() || options.name->size() > Budget::longest_name)) {
    return fail(errc::invalid_setting, fmt::format("the budget's name must have 1 to {} bytes, not {}",
                                                   Budget::longest_name, options.name->size()));
  }
  return size_from(options.host, "budget").and_then([&](std::optional<Bytes> host) {
    return size_from(options.device, "device budget").map([&](std::optional<Bytes> device) {
      return StatedLimits{host, device};
    });
  });
}

Result<Budget> budget_from(const BudgetOptions& options) {
  return limits_from(options).and_then([&](const StatedLimits& stated) -> Result<Budget> {
    if (!options.name) {
      const Limits automatic = Limits::automatic();
      return Budget{{stated.host.value_or(automatic.host), stated.device.value_or(automatic.device)}};
    }
    return Budget::open(*options.name, stated);
  });
}

Result<std::chrono::milliseconds> wait_timeout_from(const std::string& seconds) {
  constexpr double longest = 1e9;
  const json::value value = value_of(seconds);
  const double count = value.is_number() ? value.to_number<double>() : -1;
  if (count < 0) {
    return fail(errc::invalid_setting,
                fmt::format("--wait-timeout must be a number of seconds, 0 or more, not '{}'", seconds));
  }
  return std::chrono::ceil<std::chrono::milliseconds>(
      std::chrono::duration<double>{std::min(count, longest)});
}

Result<Job> job_from(const JobOptions& options) {
  return presets_from(options.presets_dir)
      .and_then([&](const wire::Presets& presets) { return base_job(options, presets); })
      .and_then([&](Job job) { return with_flags(std::move(job), options); });
}

Result<std::string> read_settings_file(const std::string& name) {
  constexpr Bytes largest = mib(1);
  const auto refuse = [&](const std::string& cause) {
    return fail(errc::invalid_setting, fmt::format("cannot read '{}': {}", name, cause));
  };
  const std::unique_ptr<std::FILE, decltype(&std::fclose)> opened{
      name == "-" ? nullptr : std::fopen(name.c_str(), "rbe"), std::fclose};
  std::FILE* file = name == "-" ? stdin : opened.get();
  if (file == nullptr) {
    return refuse(std::generic_category().message(errno));
  }
  std::string text(largest.count() + 1, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  if (std::ferror(file) != 0) {
    return refuse(std::generic_category().message(errno));
  }
  if (text.size() > largest.count()) {
    return refuse("it is larger than " + to_string(largest));
  }
  return text;
}

}  // namespace tidepool::cli
