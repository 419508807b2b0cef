#include "api/cli/batch/report.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "api/cli/output/streams.h"
#include "api/cli/output/text.h"
#include "service/pipeline/spec/location.h"
#include "service/wire/conversions.h"

namespace tidepool::cli {
namespace {

using BatchState = BatchFile::BatchState;

/// These are in the order of the enumerators.
constexpr std::array batch_state_names{"succeeded", "skipped", "ignored", "failed", "cancelled"};

const char* state_name(const BatchFile& file) {
  return batch_state_names.at(static_cast<std::size_t>(file.state));
}

std::size_t count_in(std::span<const BatchFile> files, BatchState state) {
  return static_cast<std::size_t>(std::ranges::count(files, state, &BatchFile::state));
}

}  // namespace

void say_outcome(const BatchFile& file, bool quiet) {
  const std::string name = pipeline::shown(file.input);
  for (const Warning& warning : file.warnings) {
    say_warnings({{warning.code, fmt::format("{}: {}", name, warning.message)}});
  }
  if (std::optional<Error> error = file.error) {
    error->message.insert(0, error->message.starts_with('\'' + name + '\'') ? "" : name + ": ");
    say(error_line(*error));
  } else if (file.is_notable && !quiet) {
    say(fmt::format("tidepool: {} is {}: {}", name, state_name(file), file.reason));
  }
}

std::string batch_summary(std::span<const BatchFile> files, std::chrono::nanoseconds elapsed) {
  std::string text;
  for (const BatchFile& file : files) {
    if (file.error) {
      text += printable(fmt::format("failed: {} [{}]", pipeline::shown(file.input), file.error->code)) + '\n';
    }
  }
  text += fmt::format("{} converted, {} skipped, {} failed", count_in(files, BatchState::succeeded),
                      count_in(files, BatchState::skipped), count_in(files, BatchState::failed));
  for (const auto& [state, words] :
       {std::pair{BatchState::pending, "cancelled"}, std::pair{BatchState::ignored, "ignored"}}) {
    if (const std::size_t count = count_in(files, state); count > 0) {
      text += fmt::format(", {} {}", count, words);
    }
  }
  return text + fmt::format(", in {:.1f} s\n", std::chrono::duration<double>{elapsed}.count());
}

wire::json::object batch_json(std::span<const BatchFile> files, std::chrono::nanoseconds elapsed) {
  wire::json::object summary;
  for (std::size_t state = 0; state < batch_state_names.size(); ++state) {
    summary[batch_state_names.at(state)] = count_in(files, static_cast<BatchState>(state));
  }
  summary["elapsed_seconds"] = wire::to_json(elapsed);
  wire::json::array& list = summary["files"].emplace_array();
  for (const BatchFile& file : files) {
    list.push_back(wire::json::object{{"input", pipeline::shown(file.input)},
                                      {"output", wire::text_or_null(file.output)},
                                      {"state", state_name(file)},
                                      {"reason", wire::text_or_null(file.reason)},
                                      {"error", wire::to_json(file.error)},
                                      {"outputs", wire::to_json(file.results)},
                                      {"warnings", wire::to_json(file.warnings)}});
  }
  return summary;
}

Result<> batch_outcome(std::span<const BatchFile> files) {
  if (const std::size_t left = count_in(files, BatchState::pending); left > 0) {
    return fail(errc::cancelled, fmt::format("the batch was cancelled with {} left", count_of(left, "file")));
  }
  const std::size_t failed = count_in(files, BatchState::failed);
  if (failed == 0) {
    return {};
  }
  const bool only_misfits = std::ranges::all_of(
      files, [](const BatchFile& file) { return !file.error || file.error->is(errc::budget_too_small); });
  return fail(only_misfits ? errc::budget_too_small : errc::batch_failed,
              fmt::format("{} of {} {}", failed,
                          count_of(files.size() - count_in(files, BatchState::ignored), "file"),
                          only_misfits ? "did not fit the budget" : "failed"));
}

}  // namespace tidepool::cli
