#pragma once

#include <span>

#include <tidepool/pool/error.h>

#include "service/pipeline/storage/package.h"

namespace tidepool::remote {

using pipeline::Content;

/// As `Source::read`.
[[nodiscard]] Result<std::size_t> read_content(const Content& content, Bytes offset, std::span<char> into);

}  // namespace tidepool::remote
