#pragma once

#include <functional>

#include <tidepool/pool/error.h>

/// How `tidepool` and `tidepool-serve` start and end.
namespace tidepool::cli {

enum class ExitStatus { done = 0, failed = 1, bad_usage = 2, cannot_fit = 3 };

struct CommandLine;

/// Tells of the failure on standard error.
[[nodiscard]] ExitStatus report(const Error& error);

/// The whole of a `main`: reads the command line, has `run` carry it out, and returns the exit status.
[[nodiscard]] int run_program(int argc, char** argv, const std::function<Result<>(const CommandLine&)>& run);

}  // namespace tidepool::cli
