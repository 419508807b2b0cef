#pragma once

#include <cstdint>
#include <stop_token>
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
/// Writes the file through to the disk a part at a time, so that a large one shows as movement, and can be
/// given up with `ECANCELED`.
[[nodiscard]] bool write_through(const UniqueFd& file, const std::stop_token& stop);

/// A count that rises whenever this process gets anywhere with a job's files.
[[nodiscard]] std::uint64_t file_movement();
void note_file_movement();

}  // namespace tidepool::pipeline
