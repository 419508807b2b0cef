#pragma once

#include <memory>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavutil/pixdesc.h>
}

#include "tests/support/cuda/entry.h"

// This header needs the driver's types, so it comes last.
#include <ffnvcodec/dynlink_nvcuvid.h>

namespace tidepool::test {

struct AvFree {
  void operator()(AVBufferRef* buffer) const { av_buffer_unref(&buffer); }
  void operator()(AVCodecContext* context) const { avcodec_free_context(&context); }
  void operator()(AVCodecParserContext* parser) const { av_parser_close(parser); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
};

template <class T>
using Av = std::unique_ptr<T, AvFree>;

}  // namespace tidepool::test
