#pragma once

#include <optional>

#include <gst/gst.h>
#include <tidepool/pipeline/errors.h>

// What the messages of a job's graph mean for the job.
namespace tidepool::pipeline {

[[nodiscard]] Error interpret_error(GstMessage* message);
/// Empty for a warning that does not concern the user.
[[nodiscard]] std::optional<Warning> interpret_warning(GstMessage* message);

}  // namespace tidepool::pipeline
