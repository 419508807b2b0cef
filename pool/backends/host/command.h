#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace tidepool::host {

/// Runs a program from PATH and returns its standard output, whatever its exit status. Empty if it cannot be
/// started, or if it exceeds `timeout`, in which case it is killed.
[[nodiscard]] std::optional<std::string> output_of(std::vector<std::string> command,
                                                   std::chrono::milliseconds timeout);

}  // namespace tidepool::host
