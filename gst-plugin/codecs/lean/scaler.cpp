#include "gst-plugin/codecs/lean/scaler.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "gst-plugin/codecs/lean/rotation.h"
#include "gst-plugin/codecs/lean/samples.h"
#include "gst-plugin/codecs/lean/slice_threads.h"

namespace tidepool::codecs {
namespace {

/// Returns the largest centred area of `to` that has the display aspect ratio of `from`. A border of about
/// one pixel is treated as rounding error, and dropped.
GstVideoRectangle picture_within(const GstVideoInfo& from, const GstVideoInfo& to) {
  const auto shape = [](const GstVideoInfo& info) {
    // avidemux reports a negative aspect ratio for pictures that are stored bottom up.
    return std::abs(1.0 * info.width * info.par_n / info.height / info.par_d);
  };
  const auto border = [](int length, double share) {
    return share >= 1 ? 0 : std::min(static_cast<int>(length * (1 - share) / 4 + 0.25), (length - 1) / 4) * 2;
  };
  const int beside = border(to.width, shape(from) / shape(to));
  const int above = border(to.height, shape(to) / shape(from));
  return {beside, above, to.width - 2 * beside, to.height - 2 * above};
}

/// With `transposed`, the result describes the picture of `info` before it is turned on its side.
zimg_image_format describe(const GstVideoInfo& info, const GstVideoRectangle& area, bool transposed) {
  zimg_image_format format;
  zimg_image_format_default(&format, ZIMG_API_VERSION);
  const bool yuv = GST_VIDEO_INFO_IS_YUV(&info);
  format.color_family = yuv                            ? ZIMG_COLOR_YUV
                        : GST_VIDEO_INFO_IS_RGB(&info) ? ZIMG_COLOR_RGB
                                                       : ZIMG_COLOR_GREY;
  format.subsample_w = yuv ? info.finfo->w_sub[1] : 0;
  format.subsample_h = yuv ? info.finfo->h_sub[1] : 0;
  if (transposed) {
    std::swap(format.subsample_w, format.subsample_h);
  }
  format.width = GST_ROUND_UP_N(area.w, 1 << format.subsample_w);
  format.height = GST_ROUND_UP_N(area.h, 1 << format.subsample_h);
  format.depth = info.finfo->depth[0];
  format.pixel_type = format.depth > 8 ? ZIMG_PIXEL_WORD : ZIMG_PIXEL_BYTE;
  format.pixel_range =
      info.colorimetry.range == GST_VIDEO_COLOR_RANGE_16_235 ? ZIMG_RANGE_LIMITED : ZIMG_RANGE_FULL;
  format.matrix_coefficients =
      static_cast<zimg_matrix_coefficients_e>(gst_video_color_matrix_to_iso(info.colorimetry.matrix));
  format.chroma_location = info.chroma_site == GST_VIDEO_CHROMA_SITE_JPEG      ? ZIMG_CHROMA_CENTER
                           : info.chroma_site == GST_VIDEO_CHROMA_SITE_COSITED ? ZIMG_CHROMA_TOP_LEFT
                                                                               : ZIMG_CHROMA_LEFT;
  return format;
}

/// Gives a grey format the other side's matrix if that side is YUV, and otherwise BT.709.
void match_grey(zimg_image_format& side, const zimg_image_format& other) {
  if (side.color_family == ZIMG_COLOR_GREY) {
    side.matrix_coefficients =
        other.color_family == ZIMG_COLOR_YUV ? other.matrix_coefficients : ZIMG_MATRIX_BT709;
  }
}

ScalerTask task_for(const GstVideoInfo& from, GstVideoInfo to, GstVideoOrientationMethod direction) {
  if (transposes(direction)) {
    std::swap(to.width, to.height);
    std::swap(to.par_n, to.par_d);
  }
  ScalerTask task{.source = {{0, 0, from.width, from.height}},
                  .target = {picture_within(from, to)},
                  .direction = direction};
  zimg_image_format& source = task.source.format = describe(from, task.source.area, false);
  zimg_image_format& target = task.target.format = describe(to, task.target.area, transposes(direction));
  match_grey(source, target);
  match_grey(target, source);
  // If the chroma layout does not change, chroma is scaled as an independent picture, as FFmpeg does.
  if (source.chroma_location == target.chroma_location && source.subsample_w == target.subsample_w &&
      source.subsample_h == target.subsample_h) {
    source.chroma_location = target.chroma_location = ZIMG_CHROMA_CENTER;
  }
  source.active_region = {0, 0, 1.0 * from.width * target.width / task.target.area.w,
                          1.0 * from.height * target.height / task.target.area.h};
  return task;
}

}  // namespace

Result<std::unique_ptr<Scaler>> Scaler::create(const GstVideoInfo& from, const GstVideoInfo& to,
                                               GstVideoOrientationMethod direction, std::uint32_t threads) {
  std::unique_ptr<Scaler> self{new Scaler};
  const ScalerTask task = task_for(from, to, direction);
  const GstVideoRectangle& area = task.target.area;
  self->picture_ = transposes(direction) ? GstVideoRectangle{area.y, area.x, area.h, area.w} : area;
  const Slicing slicing{static_cast<int>(task.target.format.height),
                        static_cast<std::uint64_t>(std::max(from.width * from.height, area.w * area.h)),
                        threads};
  for (unsigned index = 0; index < slicing.count(); ++index) {
    auto slice = ScalerSlice::create(task, slicing[index]);
    if (!slice) {
      return fail(std::move(slice.error()));
    }
    self->slices_.push_back(std::move(*slice));
  }
  return self;
}

Result<> Scaler::convert(const GstVideoFrame& from, GstVideoFrame& to) {
  paint_around(to, picture_);
  std::atomic<bool> converted = true;
  run_slices(slices_.size(), [&](unsigned index) {
    if (!slices_[index].convert(from, to)) {
      converted = false;
    }
  });
  return converted ? Result<>{} : fail(errc::internal, "zimg cannot convert a frame");
}

}  // namespace tidepool::codecs
