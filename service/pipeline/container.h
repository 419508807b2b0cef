#pragma once

#include <filesystem>
#include <optional>

namespace tidepool::pipeline {

enum class Container { mp4, mov, matroska };

/// By extension, in any letter case.
[[nodiscard]] std::optional<Container> container_of(const std::filesystem::path& path);

/// For messages.
inline constexpr const char* container_extensions = ".mp4, .m4v, .m4a, .mov, .mkv or .mka";

}  // namespace tidepool::pipeline
