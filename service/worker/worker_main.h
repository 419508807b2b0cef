#pragma once

#include <filesystem>

#include <tidepool/pool/error.h>

namespace tidepool::jobs {

/// The whole life of a worker process: answers the one request on standard input, which is a `Channel`. It
/// fails only when it could not answer. Call it before starting any thread.
[[nodiscard]] Result<> worker_main(const std::filesystem::path& media_root);

}  // namespace tidepool::jobs
