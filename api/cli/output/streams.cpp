#include "api/cli/output/streams.h"

#include <cstdio>

#include <fmt/format.h>

#include "api/cli/output/text.h"
#include "service/wire/forms.h"

namespace tidepool::cli {

std::string error_line(const Error& error) {
  return fmt::format("tidepool: {} [{}{}]", error.message, error.code,
                     error.field.empty() ? "" : " at " + error.field);
}

wire::json::object error_json(const Error& error) { return {{"error", wire::to_json(error)}}; }

std::string json_text(const wire::json::value& value) {
  return with_controls_escaped(wire::print(value, wire::Layout::indented)) + '\n';
}

void say(std::string_view line) {
  // Where the two streams are one, this keeps their order.
  std::fflush(stdout);
  std::fputs((printable(line) + '\n').c_str(), stderr);
}

void say_warnings(const std::vector<Warning>& warnings) {
  for (const Warning& warning : warnings) {
    say(fmt::format("tidepool: warning: {} [{}]", warning.message, warning.code));
  }
}

void print_text(const std::string& text) { std::fputs(text.c_str(), stdout); }

void print_json(const wire::json::value& value) { print_text(json_text(value)); }

}  // namespace tidepool::cli
