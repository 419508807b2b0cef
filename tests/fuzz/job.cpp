// The input is the text of a job, of a preset, or of a change of the budget.

#include <algorithm>

#include "service/queue/submission.h"
#include "service/wire/conversions.h"
#include "tests/fuzz/target.h"

namespace tidepool::test {
namespace {

namespace json = wire::json;

/// Boost.JSON 1.81 may misread the last bit of a number that has more digits than a double keeps exactly.
bool has_long_decimal(const json::value& value) {
  if (const json::object* object = value.if_object()) {
    return std::ranges::any_of(*object, has_long_decimal, [](const auto& member) { return member.value(); });
  }
  if (const json::array* array = value.if_array()) {
    return std::ranges::any_of(*array, has_long_decimal);
  }
  return value.is_double() && wire::print(value).size() > 15;
}

void check_printing(const json::value& document) {
  const std::string line = wire::print(document);
  const Result<json::value> again = wire::parse(line);
  const Result<json::value> indented = wire::parse(wire::print(document, wire::JsonLayout::indented));
  require(again && indented, "what is printed can be read", line);
  require(line.find_first_of("\r\n") == std::string::npos, "one line is one line", line);
  require(wire::print(*again) == wire::print(*indented), "the layout changes nothing", line);
}

/// Only the field's parent must exist, because the error may be that the field is missing.
void check_refusal(const Error& error, const json::value& document) {
  require_clear_refusal(error);
  boost::system::error_code absent;
  const std::string parent = error.field.substr(0, error.field.rfind('/'));
  require(document.find_pointer(parent, absent) != nullptr, "a refusal points into the document",
          error.field);
  require(wire::parse(wire::print(wire::to_json(error))).has_value(), "a refusal can be sent", error.message);
}

/// A valid job must survive being printed and read back without presets.
void check_round_trip(const Job& job) {
  const json::value document = wire::to_json(job);
  const std::string text = wire::print(document);
  const Result<Job> again = wire::parse_as<Job>(text);
  require(again.has_value(), "a valid job can be read back", text);
  require(*again == job || has_long_decimal(document), "a valid job is read back the same", text);
}

void check_submission(const json::value& document) {
  static const wire::Presets presets = wire::built_in_presets();
  const Result<jobs::Submission> submission = wire::decode<jobs::Submission>(document, {}, presets);
  if (const Result<Job> job = wire::decode<Job>(document, {}, presets)) {
    require(submission && submission->job == *job, "the service reads a job as the program does");
  }
  if (!submission) {
    check_refusal(submission.error(), document);
    return;
  }
  require(submission->labels.size() <= jobs::most_labels, "the labels are bounded");
  for (const auto& [name, value] : submission->labels) {
    require(!name.empty() && name.find('=') == std::string::npos, "a label can be filtered by", name);
  }
  if (const Result<> valid = validate(submission->job); valid) {
    check_round_trip(submission->job);
  } else {
    check_refusal(valid.error(), wire::to_json(submission->job));
  }
}

void check_preset(std::string_view text) {
  const Result<wire::Preset> preset = wire::parse_preset(text);
  if (!preset) {
    require_clear_refusal(preset.error());
    return;
  }
  const bool ladder = !preset->settings.renditions.empty() || preset->settings.segment_length;
  const json::object output{{"path", ladder ? "a.m3u8" : "a.mkv"}, {"preset", "mine"}};
  const Result<Job> job = wire::decode<Job>(json::object{{"input", "in"}, {"outputs", json::array{output}}},
                                            {}, wire::Presets{{"mine", *preset}});
  require(job && validate(*job), "a valid preset makes a valid job");
  check_round_trip(*job);
}

void check_limits(const json::value& document) {
  if (const Result<StatedLimits> limits = wire::decode<StatedLimits>(document); !limits) {
    check_refusal(limits.error(), document);
  }
}

}  // namespace

void fuzz(std::string_view input) {
  const Result<json::value> document = wire::parse(input);
  if (!document) {
    require_clear_refusal(document.error());
    require(document.error().is(errc::malformed_json), "text that is not JSON is called so");
    return;
  }
  check_printing(*document);
  check_submission(*document);
  check_preset(input);
  check_limits(*document);
}

}  // namespace tidepool::test
