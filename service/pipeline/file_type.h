#pragma once

#include "gst-plugin/lib/handles.h"
#include "pool/unique_fd.h"

namespace tidepool::pipeline {

/// A file's type, if one of GStreamer's own typefinders thinks it likely; otherwise null.
///
/// GStreamer by itself asks all typefinders unless one is certain, which those for raw streams never are. The
/// last are gst-libav's, and loading that costs 15 MiB and 40 ms.
[[nodiscard]] gst::Owned<GstCaps> likely_type(const UniqueFd& file);

}  // namespace tidepool::pipeline
