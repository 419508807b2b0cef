#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <tidepool/pipeline/errors.h>

#include "service/wire/json.h"

/// Results go to standard output, and all else to standard error.
namespace tidepool::cli {

/// How a failure is told on standard error, and as the whole of `--json`'s output.
[[nodiscard]] std::string error_line(const Error& error);
[[nodiscard]] wire::json::object error_json(const Error& error);
/// What `print_json` writes.
[[nodiscard]] std::string json_text(const wire::json::value& value);

/// One line on standard error, made printable. A closed pipe is no reason to stop a job, so failures are
/// ignored.
void say(std::string_view line);
void say_warnings(const std::vector<Warning>& warnings);

/// These write to standard output, whose errors `run_program` checks once, at the end.
void print_text(const std::string& text);
void print_json(const wire::json::value& value);

/// Prints a command's result in one of its two forms, or for `json` its error, and passes the error on.
template <class T, class AsJson, class AsText>
[[nodiscard]] Result<> print_result(const Result<T>& result, bool json, AsJson as_json, AsText as_text) {
  if (json) {
    print_json(result ? wire::json::value(as_json(*result)) : wire::json::value(error_json(result.error())));
  } else if (result) {
    print_text(as_text(*result));
  }
  return result ? Result<>{} : fail(result.error());
}

}  // namespace tidepool::cli
