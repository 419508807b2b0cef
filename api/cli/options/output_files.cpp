#include "api/cli/options/output_files.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>

#include <fmt/format.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/spec/container.h"
#include "service/pipeline/spec/location.h"
#include "service/pipeline/storage/errors.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;
using pipeline::container_of;
using pipeline::shown;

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
