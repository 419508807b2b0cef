#pragma once

#include <gst/gst.h>
#include <tidepool/pool/budget.h>

namespace tidepool::gst {

/// The type of the GstContext that carries a pipeline's budget. Its contents are private, but an application
/// may pass the context to another pipeline.
inline constexpr const char* budget_context_type = "tidepool.budget";

/// Makes every `adaptivepool` in a pipeline use `budget`, unless it has a `budget-name`. Call it before the
/// pipeline starts. `pipeline` is borrowed, and may be any bin; elements that are added later use the budget
/// too. The elements' own `budget` property then has no effect.
void set_budget(GstElement* pipeline, Budget budget);

/// Makes `adaptivepool`, and the oneVPL encoders if they were built, available to this process without the
/// plugin being on GStreamer's path. Call it after `gst_init`, from any thread and any number of times. It
/// opens no device. Returns false if GStreamer fails to register an element.
bool register_elements();

}  // namespace tidepool::gst
