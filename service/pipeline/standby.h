#pragma once

#include <string>
#include <vector>

#include "service/pipeline/element_spec.h"

namespace tidepool::pipeline {

/// Puts `converter` after `marker` when a format first arrives there that does not fit `caps`.
void stand_by(GstElement* marker, const std::string& caps, std::vector<ElementSpec> converter);

}  // namespace tidepool::pipeline
