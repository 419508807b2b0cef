#pragma once

#include <string>

#include <tidepool/pool/error.h>

namespace tidepool::cli {

/// Reads a job, preset, secret or configuration file of at most 1 MiB. `-` is standard input.
[[nodiscard]] Result<std::string> read_text_file(const std::string& name);

}  // namespace tidepool::cli
