#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <tidepool/pipeline/errors.h>

#include "service/wire/json.h"

/// Results go to standard output, and all else to standard error.
namespace tidepool::cli {

/// An error as a line for standard error, and as the document that `--json` prints.
[[nodiscard]] std::string error_line(const Error& error);
[[nodiscard]] wire::json::object error_json(const Error& error);
/// What `print_json` writes.
[[nodiscard]] std::string json_text(const wire::json::value& value);

/// Writes all of `text`, and returns false on an error. It is safe to call from a signal handler.
bool write_all(int fd, std::string_view text);

/// Prints one line on standard error, made printable. Write errors are ignored, because a closed pipe is no
/// reason to stop a job.
void say(std::string_view line);
void say_warnings(const std::vector<Warning>& warnings);

/// These write to standard output, whose errors `run_program` checks once, at the end.
void print_text(const std::string& text);
void print_json(const wire::json::value& value);

/// Prints a command's result as text or as JSON, and returns its error, if any. With `json`, the error is
/// printed too.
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
