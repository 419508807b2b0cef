#pragma once

#include <filesystem>

namespace tidepool::remote {

/// By the extension of an output, or of a ladder's file.
[[nodiscard]] const char* content_type_of(const std::filesystem::path& name);

}  // namespace tidepool::remote
