#include "api/cli/options/job_options.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>

#include <fmt/format.h>

#include "api/cli/options/field_values.h"
#include "api/cli/options/flag_values.h"
#include "api/cli/options/habits.h"
#include "api/cli/options/output_flags.h"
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

Error in_file(const std::string& name, Error error) {
  error.message = fmt::format("{}: {}", name, error.message);
  return error;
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

/// Returns the outputs that are objects. A document that is not shaped like a job is left for the decoder to
/// refuse.
std::vector<json::object*> output_objects(json::value& job) {
  std::vector<json::object*> objects;
  json::value* outputs = job.is_object() ? job.get_object().if_contains("outputs") : nullptr;
  for (std::size_t index = 0;
       outputs != nullptr && outputs->is_array() && index < outputs->get_array().size(); ++index) {
    if (json::object* object = outputs->get_array()[index].if_object()) {
      objects.push_back(object);
    }
  }
  return objects;
}

/// Makes each output name its own part of the preset `name`, and adds those parts to `presets`.
void name_preset(const std::string& name, const JobOptions& options, std::span<json::object* const> outputs,
                 wire::Presets& presets) {
  std::vector<Output> parts(outputs.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    json::object& output = *outputs[index];
    output["preset"] = name;
    const json::value* path = output.if_contains("path");
    parts[index].path = path != nullptr && path->is_string() ? std::string{path->get_string()} : "";
    parts[index].images = output.contains("images") ? std::optional{Images{}} : std::nullopt;
  }
  if (!presets.contains(name)) {
    return;
  }
  parts = split_preset(presets.at(name).settings, options, parts);
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    // No file's name has a slash, so this cannot be the name of another preset.
    const std::string part = fmt::format("{}/{}", name, index);
    (*outputs[index])["preset"] = part;
    presets[part].settings = parts[index];
  }
}

Result<jobs::Submission> decoded(const json::value& document, const wire::Presets& presets,
                                 const JobOptions& options) {
  return wire::decode(document, jobs::Submission{}, presets).map_error([&](Error error) {
    if (options.preset && error.is(errc::unknown_preset)) {
      error.message += advice_on_value("--preset", *options.preset);
      return error;
    }
    return options.job_file ? in_file(*options.job_file, error) : error;
  });
}

Result<> apply_job_flags(const JobOptions& options, Job& job) {
  job.device = options.device.value_or(job.device);
  job.fit |= options.fit;
  job.allow_truncated |= options.allow_truncated;
  job.allow_damaged |= options.allow_damaged;
  return read_flag("--engine", options.engine, job.engine)
      .and_then([&] { return read_time_flag("--start", options.start, job.trim.start); })
      .and_then([&] { return read_time_flag("--end", options.end, job.trim.end); })
      .and_then([&] { return apply_output_flags(options, job.outputs); });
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
  return read_flag("--priority", options.priority, into.job.priority);
}

std::span<const std::string> outputs_of(const JobOptions& options) {
  return std::span{options.files}.subspan(std::min<std::size_t>(options.files.size(), 1));
}

/// Suggests the shell loop that the user probably meant. `output` has the extension of a known container.
std::string loop_advice(const JobOptions& options, const fs::path& output) {
  return fmt::format(
      "Only the first file, '{}', is an input. To {} each of several files, use {}a loop: "
      R"(for f in *{}; do tidepool {} "$f" "out/$f"; done)",
      shown(options.files.front()), options.command,
      options.command == "transcode" ? "`tidepool batch`, or " : "", output.extension().native(),
      options.command);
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
        const std::vector<json::object*> outputs = output_objects(document);
        const bool names_preset =
            options.preset || std::ranges::any_of(outputs, [](const json::object* output) {
              return output->contains("preset");
            });
        return (names_preset ? known_presets() : wire::Presets{})
            .and_then(
                [&](wire::Presets known) { return presets_from(options.presets_dir, std::move(known)); })
            .and_then([&](wire::Presets presets) {
              if (options.preset) {
                name_preset(*options.preset, options, outputs, presets);
              }
              return decoded(document, presets, options);
            });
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
