#pragma once

#include <chrono>
#include <span>
#include <string>

#include "api/cli/batch/batch_file.h"
#include "service/wire/json.h"

/// Says what became of a batch's files.
namespace tidepool::cli {

/// Prints a file's warnings and its error on standard error, and unless `quiet` also a notable reason for
/// leaving it out.
void say_outcome(const BatchFile& file, bool quiet);

/// Lists the failures again, since they may have scrolled away, and gives the counts.
[[nodiscard]] std::string batch_summary(std::span<const BatchFile> files, std::chrono::nanoseconds elapsed);
[[nodiscard]] wire::json::object batch_json(std::span<const BatchFile> files,
                                            std::chrono::nanoseconds elapsed);

/// Fails with `cancelled` if a file is still pending, with `budget_too_small` if every failure is that, and
/// with `batch_failed` after any other failure.
[[nodiscard]] Result<> batch_outcome(std::span<const BatchFile> files);

}  // namespace tidepool::cli
