#pragma once

#include <filesystem>

#include <tidepool/pool/error.h>

namespace tidepool::jobs {

/// The main function of a worker process. It answers one request on standard input, which is a `Channel`, and
/// fails only if it could not answer. An empty `media_root` allows every path, for `tidepool batch`. Call it
/// before starting any thread.
[[nodiscard]] Result<> worker_main(const std::filesystem::path& media_root);

}  // namespace tidepool::jobs
