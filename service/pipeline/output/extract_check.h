#pragma once

#include <stop_token>

#include "service/pipeline/storage/staged_file.h"

namespace tidepool::pipeline {

/// Reads back a finished file for which `Container::is_extract` holds. Its one track was given that many
/// packets, with `payload` in all. Fails with `output_incomplete` if the file has less.
[[nodiscard]] Result<> check_extract(const StagedFile& file, std::uint64_t packets, Bytes payload,
                                     const std::stop_token& stop);

}  // namespace tidepool::pipeline
