#pragma once

#include <string>
#include <vector>

#include "service/pipeline/graph/element_spec.h"

namespace tidepool::pipeline {

/// An element that does nothing, and puts `converter` after itself when a format first arrives that does not
/// fit `caps`.
[[nodiscard]] ElementSpec standby_for(const std::vector<ElementSpec>& converter, const std::string& caps);

}  // namespace tidepool::pipeline
