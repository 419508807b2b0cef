#pragma once

#include "api/cli/client/service.h"
#include "api/cli/client/transfer/layout.h"

namespace tidepool::cli {

/// Streams a local file to the service. If the file changes meanwhile, this fails with `input_changed` before
/// the last bytes are sent, so the service stores nothing. `on_moved` also gets the file's size.
[[nodiscard]] Result<> upload_file(Service& service, const SentFile& file,
                                   const std::function<void(Bytes moved, Bytes size)>& on_moved);

}  // namespace tidepool::cli
