#pragma once

#include <gst/gst.h>
#include <tidepool/pool/budget.h>

namespace tidepool::gst {

/// The type of the GstContext that carries a pipeline's budget.
inline constexpr const char* budget_context_type = "tidepool.budget";

/// Makes every `adaptivepool` in a pipeline draw on `budget`, unless it has a `budget-name`. Call it before
/// the pipeline starts.
void set_budget(GstElement* pipeline, Budget budget);

/// Makes `adaptivepool` available to this process without the plugin being on GStreamer's path. Call it after
/// `gst_init`.
bool register_elements();

}  // namespace tidepool::gst
