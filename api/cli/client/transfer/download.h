#pragma once

#include "api/cli/client/service.h"
#include "api/cli/client/transfer/layout.h"

namespace tidepool::cli {

/// Fetches the layout's outputs, and returns `results` with their local paths. No file gets its name until
/// all have arrived whole, and a manifest gets it after its segments. `on_moved` has the bytes of all files
/// so far.
///
/// The service chooses no local path. It names only a manifest's folder, whose name must be one that Tidepool
/// would give it and that is not taken, and the files in that folder.
[[nodiscard]] Result<std::vector<Report::File>> download_outputs(Service& service,
                                                                 const TransferLayout& layout,
                                                                 std::vector<Report::File> results,
                                                                 const Service::OnMoved& on_moved);

}  // namespace tidepool::cli
