#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace tidepool::host {

/// Runs a program, found on PATH, and returns what it prints, whatever its exit status. Empty if it cannot be
/// started, or has not finished after `patience` and is killed.
[[nodiscard]] std::optional<std::string> output_of(std::vector<std::string> command,
                                                   std::chrono::milliseconds patience);

}  // namespace tidepool::host
