#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <tidepool/pool/bytes.h>

#include "pool/unique_fd.h"

// Those that can fail leave the cause in `errno`.
namespace tidepool::pipeline {

[[nodiscard]] Bytes size_of(const UniqueFd& file);
/// Shorter than `size` at the end of the file.
[[nodiscard]] std::string read_at(const UniqueFd& file, Bytes offset, std::size_t size);
[[nodiscard]] bool write_at(const UniqueFd& file, Bytes offset, std::string_view data);
/// Writes a file or a folder through to the disk.
bool sync_path(const std::filesystem::path& path);

}  // namespace tidepool::pipeline
