#pragma once

#include <optional>

#include <tidepool/pool/bytes.h>

#include "pool/unique_fd.h"

namespace tidepool::pipeline {

/// The size that a file's own structure gives it, for MP4, QuickTime, Matroska and AVI. Demuxers take a
/// file that is shorter for one that has ended. Empty for other formats, and where the size was left open.
[[nodiscard]] std::optional<Bytes> declared_size(const UniqueFd& file);

}  // namespace tidepool::pipeline
