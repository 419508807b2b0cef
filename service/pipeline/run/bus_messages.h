#pragma once

#include <optional>

#include <gst/gst.h>
#include <tidepool/pipeline/errors.h>

// Turns the bus messages of a job's GStreamer pipeline into the job's errors and warnings.
namespace tidepool::pipeline {

[[nodiscard]] Error interpret_error(GstMessage* message);
/// The result is empty for a warning that does not concern the user.
[[nodiscard]] std::optional<Warning> interpret_warning(GstMessage* message);

}  // namespace tidepool::pipeline
