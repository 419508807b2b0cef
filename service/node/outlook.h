#pragma once

#include "service/node/peer.h"

namespace tidepool::cluster {

/// Why a queued job that nobody holds has not started. `floors` are those of its record. It is a pure
/// function.
[[nodiscard]] jobs::Waiting outlook(Engine engine, const Limits& floors, const Assessments& assessments,
                                    const Peers& peers);

}  // namespace tidepool::cluster
