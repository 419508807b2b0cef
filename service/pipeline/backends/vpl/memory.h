#pragma once

#include "gst-plugin/codecs/vpl/settings.h"
#include "service/pipeline/backends/vaapi/driver_memory.h"

namespace tidepool::pipeline::vpl {

/// What the oneVPL runtime and the driver allocate for an encoder. `video` and `settings` are the same
/// choices, with every one filled in.
[[nodiscard]] std::vector<Holding> overheads_for(const Gpu& gpu, const std::string& stage,
                                                 const Picture& picture, const VideoSettings& video,
                                                 const gst::vpl::Settings& settings);

/// The frames that an encoder of `picture` is given.
[[nodiscard]] GstVideoInfo format_of(const Picture& picture);

}  // namespace tidepool::pipeline::vpl
