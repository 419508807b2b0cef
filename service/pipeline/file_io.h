#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>

#include <tidepool/pool/bytes.h>

#include "pool/unique_fd.h"

// File access that counts as progress for the stall check. Calls that fail leave the cause in `errno`.
namespace tidepool::pipeline {

[[nodiscard]] Bytes size_of(const UniqueFd& file);
/// Returns fewer than `size` bytes at the end of the file.
[[nodiscard]] std::string read_at(const UniqueFd& file, Bytes offset, std::size_t size);
[[nodiscard]] bool write_at(const UniqueFd& file, Bytes offset, std::string_view data);
/// Flushes the file to the disk a part at a time, so that a large file does not look like a stall and can be
/// cancelled with `ECANCELED`.
[[nodiscard]] bool write_through(const UniqueFd& file, const std::stop_token& stop);

/// A counter that rises whenever this process reads or writes a job's files.
[[nodiscard]] std::uint64_t file_movement();
void note_file_movement();

}  // namespace tidepool::pipeline
