#pragma once

#include "service/pipeline/backends/providers.h"

// The branch of an image output is the same on every engine: an `identity` at which its frames are picked, a
// download if they are on a GPU, the CPU's filters, and a `capsfilter` from which libavcodec takes them.
namespace tidepool::pipeline {

/// libavcodec's name for the encoder of a format.
[[nodiscard]] const char* image_encoder_name(ImageFormat format);

/// The source as `filters_for` must see it for pictures. Viewers assume sRGB's primaries, so a wider gamut
/// goes through the tone mapper even if it is not HDR.
[[nodiscard]] VideoTrack as_source_of_pictures(VideoTrack source);

/// The size to which a GPU reduces `frames` before the CPU reads them. It keeps their shape.
[[nodiscard]] FrameFormat downloaded_format(const BranchRequest& branch, FrameFormat frames);

/// The rendition must have `images`.
[[nodiscard]] Result<EncoderStage> plan_image_encoder(const Rendition& rendition);

}  // namespace tidepool::pipeline
