#pragma once

#include <filesystem>
#include <span>

#include "service/pipeline/storage/remote.h"

namespace tidepool::remote {

using pipeline::Content;

/// As `Source::read`.
[[nodiscard]] Result<std::size_t> read_content(const Content& content, Bytes offset, std::span<char> into);

/// By the extension of an output, or of a ladder's file.
[[nodiscard]] const char* content_type_of(const std::filesystem::path& name);

}  // namespace tidepool::remote
