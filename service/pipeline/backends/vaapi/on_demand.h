#pragma once

#include <string>
#include <vector>

#include "service/pipeline/graph/element_spec.h"

namespace tidepool::pipeline::vaapi {

/// A placeholder that passes frames through. The first time that a format arrives which does not match
/// `caps`, it inserts `converter` after itself.
[[nodiscard]] ElementSpec insert_on_demand(const std::vector<ElementSpec>& converter,
                                           const std::string& caps);

}  // namespace tidepool::pipeline::vaapi
