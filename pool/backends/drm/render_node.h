#pragma once

#include <string>

#include <tidepool/pool/domain.h>

namespace tidepool::drm {

/// The domain of the GPU behind a render node such as `/dev/dri/renderD128`.
///
/// A GPU counts as integrated unless its driver reports memory of its own, which only i915 is asked for. The
/// mistake is on the safe side: it charges the host for memory that the host does not supply.
[[nodiscard]] Domain domain_of(const std::string& render_node);

}  // namespace tidepool::drm
