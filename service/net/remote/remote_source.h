#pragma once

#include "service/net/remote/download.h"

namespace tidepool::remote {

/// An input that is held a few windows at a time, in `remote_input_bytes` at most. While it is read in order
/// the windows grow, and the next is fetched ahead. After a failure, every read fails in the same way.
[[nodiscard]] Result<std::shared_ptr<pipeline::Source>> open_source(Download download,
                                                                    std::filesystem::path address,
                                                                    const std::stop_token& stop);

}  // namespace tidepool::remote
