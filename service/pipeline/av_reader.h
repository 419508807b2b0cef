#pragma once

#include <memory>

extern "C" {
#include <libavformat/avformat.h>
}

#include <tidepool/pool/error.h>

#include "pool/unique_fd.h"

namespace tidepool::pipeline {

struct AvRelease {
  void operator()(AVFormatContext* context) const { avformat_close_input(&context); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
};

using AvReader = std::unique_ptr<AVFormatContext, AvRelease>;

/// Reads the header of an MP4, QuickTime or Matroska file with libavformat. Fails with libavformat's status.
[[nodiscard]] tl::expected<AvReader, int> open_with_libav(const UniqueFd& file);

}  // namespace tidepool::pipeline
