#pragma once

#include "service/pipeline/output/writer.h"

namespace tidepool::pipeline {

/// Passes the output of `encoder` to a writer. For H.264 and HEVC it inserts the source frames' closed
/// captions, unless the encoder already has. Failures are posted on the bus.
void write_video(GstElement* encoder, AVCodecID codec, OutputWriter::Port port);

/// Returns the closed captions that a decoder or a parser attached to a frame, in the format of
/// `caption_data_in`.
[[nodiscard]] std::string caption_data_of(GstBuffer* frame);

}  // namespace tidepool::pipeline
