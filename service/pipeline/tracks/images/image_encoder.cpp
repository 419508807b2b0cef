#include "service/pipeline/tracks/images/image_encoder.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "service/pipeline/backends/image_branch.h"

namespace tidepool::pipeline {
namespace {

/// These three map the scale of `quality` so that its usual 23 looks good in each format.
int jpeg_quantiser(double quality) {
  return std::clamp(static_cast<int>(std::lround(3 * std::exp2((quality - 23) / 8))), 1, 31);
}
double webp_quality(double quality) { return std::max(100 - quality * quality / 26.45, 0.0); }
unsigned gif_colours(double quality) {
  return static_cast<unsigned>(std::lround(256 / std::exp2(std::max(quality - 23, 0.0) / 7)));
}

AvOptions image_options(const ImagePlan& plan) {
  switch (plan.format) {
    case ImageFormat::jpeg:
      // Optimal Huffman tables would need every coefficient of the picture in memory.
      return {{"flags", "+qscale+bitexact"}, {"qmin", "1"}, {"huffman", "default"}};
    case ImageFormat::png:
      return {{"pred", "paeth"}};
    case ImageFormat::webp:
      // Slower methods keep every token of the picture in memory.
      return {{"quality", fmt::format("{:.1f}", webp_quality(plan.quality))}, {"compression_level", "2"}};
    default:
      return {};
  }
}

tl::unexpected<Error> image_failure(ImageFormat format, int status, const AvLog& log) {
  return fail(status == AVERROR(ENOMEM) ? errc::out_of_memory : errc::transcode_failed,
              fmt::format("{} cannot encode a picture: {}", image_encoder_name(format), log.explain(status)));
}

}  // namespace

Result<Packet> ImageEncoder::encode(const AVFrame& picture) {
  const AvLog log;
  if (plan_.format != ImageFormat::gif) {
    // libavcodec would copy pixels that have no reference count.
    const auto borrowed = allocated(av_frame_alloc());
    borrowed->buf[0] = av_buffer_create(
        picture.data[0], 1, [](void* /*opaque*/, std::uint8_t* /*data*/) {}, nullptr,
        AV_BUFFER_FLAG_READONLY);
    if (borrowed->buf[0] == nullptr) {
      throw std::bad_alloc{};
    }
    borrowed->format = picture.format;
    borrowed->width = picture.width;
    borrowed->height = picture.height;
    std::ranges::copy(picture.data, std::begin(borrowed->data));
    std::ranges::copy(picture.linesize, std::begin(borrowed->linesize));
    Result<Packet> packet = compress(*borrowed, log);
    context_.reset();
    return packet;
  }

  if (!palettes_) {
    palettes_ = codecs::PaletteMapper::create(gif_colours(plan_.quality));
  }
  Result<Packet> packet =
      palettes_->map(picture).and_then([&](const auto& mapped) { return compress(*mapped, log); });
  if (packet && plan_.kind != ImageKind::animation) {
    constexpr char gif_trailer = ';';
    palettes_.reset();
    context_.reset();
    return new_packet(std::string{bytes_of(**packet)} + gif_trailer);
  }
  return packet;
}

Result<> ImageEncoder::open(const AVFrame& picture, const AvLog& log) {
  const AVCodec* codec = avcodec_find_encoder_by_name(image_encoder_name(plan_.format));
  context_ = allocated(avcodec_alloc_context3(codec));
  context_->width = picture.width;
  context_->height = picture.height;
  context_->pix_fmt = static_cast<AVPixelFormat>(picture.format);
  context_->color_range = plan_.format == ImageFormat::webp ? AVCOL_RANGE_MPEG : AVCOL_RANGE_JPEG;
  context_->time_base = {1, 25};
  context_->thread_count = 1;
  if (plan_.format == ImageFormat::jpeg) {
    // With an aspect ratio, the encoder writes the JFIF header.
    context_->sample_aspect_ratio = {1, 1};
    context_->global_quality = jpeg_quantiser(plan_.quality) * FF_QP2LAMBDA;
  }
  const int status = with_options(image_options(plan_), [&](AVDictionary** entries) {
    return avcodec_open2(context_.get(), codec, entries);
  });
  if (status < 0) {
    context_.reset();
    return image_failure(plan_.format, status, log);
  }
  return {};
}

Result<Packet> ImageEncoder::compress(AVFrame& picture, const AvLog& log) {
  return (context_ ? Result<>{} : open(picture, log)).and_then([&]() -> Result<Packet> {
    picture.pts = pictures_++;
    picture.quality = context_->global_quality;
    picture.color_range = context_->color_range;
    Packet packet = allocated(av_packet_alloc());
    int status = avcodec_send_frame(context_.get(), &picture);
    status = status < 0 ? status : avcodec_receive_packet(context_.get(), packet.get());
    if (status < 0) {
      return image_failure(plan_.format, status, log);
    }
    return packet;
  });
}

}  // namespace tidepool::pipeline
