#include "gst-plugin/lib/codecs/av.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace tidepool::codecs {
namespace {

struct FormatPair {
  GstVideoFormat video;
  AVPixelFormat pixel;
};

// Where several have the same format on one side, the first is the one that it becomes.
constexpr std::array formats{
    FormatPair{GST_VIDEO_FORMAT_I420, AV_PIX_FMT_YUV420P},
    FormatPair{GST_VIDEO_FORMAT_I420_10LE, AV_PIX_FMT_YUV420P10LE},
    FormatPair{GST_VIDEO_FORMAT_I420_12LE, AV_PIX_FMT_YUV420P12LE},
    FormatPair{GST_VIDEO_FORMAT_Y42B, AV_PIX_FMT_YUV422P},
    FormatPair{GST_VIDEO_FORMAT_I422_10LE, AV_PIX_FMT_YUV422P10LE},
    FormatPair{GST_VIDEO_FORMAT_I422_12LE, AV_PIX_FMT_YUV422P12LE},
    FormatPair{GST_VIDEO_FORMAT_Y444, AV_PIX_FMT_YUV444P},
    FormatPair{GST_VIDEO_FORMAT_Y444_10LE, AV_PIX_FMT_YUV444P10LE},
    FormatPair{GST_VIDEO_FORMAT_Y444_12LE, AV_PIX_FMT_YUV444P12LE},
    FormatPair{GST_VIDEO_FORMAT_GBR, AV_PIX_FMT_GBRP},
    FormatPair{GST_VIDEO_FORMAT_GBR_10LE, AV_PIX_FMT_GBRP10LE},
    FormatPair{GST_VIDEO_FORMAT_GBR_12LE, AV_PIX_FMT_GBRP12LE},
    FormatPair{GST_VIDEO_FORMAT_GRAY8, AV_PIX_FMT_GRAY8},
    FormatPair{GST_VIDEO_FORMAT_I420, AV_PIX_FMT_YUVJ420P},
    FormatPair{GST_VIDEO_FORMAT_Y42B, AV_PIX_FMT_YUVJ422P},
    FormatPair{GST_VIDEO_FORMAT_Y444, AV_PIX_FMT_YUVJ444P},
};

}  // namespace

AvOwned<AVCodecContext> quiet_context(const AVCodec* codec) {
  auto context = allocated(avcodec_alloc_context3(codec));
  context->log_level_offset = AV_LOG_MAX_OFFSET;
  return context;
}

Error av_error(int status, const std::string& doing) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(status, text.data(), text.size());
  return fail(status == AVERROR(ENOMEM) ? errc::out_of_memory : errc::codec_failed,
              fmt::format("{}: {}", doing, text.data()))
      .value();
}

GstVideoFormat video_format(AVPixelFormat format) {
  const auto* found = std::ranges::find(formats, format, &FormatPair::pixel);
  return found == formats.end() ? GST_VIDEO_FORMAT_UNKNOWN : found->video;
}

AVPixelFormat pixel_format(GstVideoFormat format) {
  const auto* found = std::ranges::find(formats, format, &FormatPair::video);
  return found == formats.end() ? AV_PIX_FMT_NONE : found->pixel;
}

std::unique_ptr<MappedFrame> MappedFrame::map(const GstVideoInfo& info, GstBuffer* buffer,
                                              GstMapFlags flags) {
  auto mapped = std::make_unique<MappedFrame>();
  if (gst_video_frame_map(&mapped->frame_, &info, buffer, flags) == FALSE) {
    mapped->frame_.buffer = nullptr;
    return nullptr;
  }
  return mapped;
}

MappedFrame::~MappedFrame() {
  if (frame_.buffer != nullptr) {
    gst_video_frame_unmap(&frame_);
  }
}

}  // namespace tidepool::codecs
