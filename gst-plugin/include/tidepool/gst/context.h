#pragma once

#include <gst/gst.h>
#include <tidepool/pool/budget.h>

namespace tidepool::gst {

/// The type of the GstContext that carries a pipeline's budget. Its contents are private; an application may
/// give the same context to another pipeline.
inline constexpr const char* budget_context_type = "tidepool.budget";

/// Makes every `adaptivepool` in a pipeline draw on `budget`, unless it has a `budget-name`. Call it before
/// the pipeline starts. `pipeline` is borrowed, and may be any bin; elements that are added later get the
/// budget too. Their own `budget` then has no effect.
void set_budget(GstElement* pipeline, Budget budget);

/// Makes `adaptivepool`, and the oneVPL encoders if they were built, available to this process without the
/// plugin being on GStreamer's path. Call it after `gst_init`, from any thread and any number of times. It
/// opens no device. False if GStreamer refuses an element.
bool register_elements();

}  // namespace tidepool::gst
