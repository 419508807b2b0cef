#include "gst-plugin/codecs/lean/samples.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "gst-plugin/codecs/lean/vectors.h"

namespace tidepool::codecs {
namespace {

constexpr guint byte_bits = 8;

using Adjacent = std::integral_constant<std::ptrdiff_t, 1>;

/// Calls `use` with a pointer to the run's first sample and the step between samples. Steps of 1 and 2 are
/// passed as constants, so that the loop can be vectorised.
template <class Use>
void locate(const GstVideoFrame& frame, const SampleRun& run, const Use& use) {
  const GstVideoFormatInfo& format = *frame.info.finfo;
  const std::ptrdiff_t step = format.pixel_stride[run.component];
  guint8* start = first_sample(frame, run.component) +
                  std::ptrdiff_t{run.row} * GST_VIDEO_FRAME_COMP_STRIDE(&frame, run.component) +
                  run.first * step;
  const auto with_step = [&](auto* samples, std::ptrdiff_t distance) {
    if (distance == 1) {
      run_vectorised([&] { use(samples, Adjacent{}); });
    } else if (distance == 2) {
      run_vectorised([&] { use(samples, std::integral_constant<std::ptrdiff_t, 2>{}); });
    } else {
      use(samples, distance);
    }
  };
  if (format.depth[run.component] > byte_bits) {
    with_step(reinterpret_cast<std::uint16_t*>(start), step / 2);
  } else {
    with_step(start, step);
  }
}

/// The mask tells the compiler that the shift can be done in 16-bit lanes.
guint shift_of(const GstVideoFrame& frame, const SampleRun& run) {
  return frame.info.finfo->shift[run.component] & 7U;
}

/// The arguments are values, which the stores cannot change, so that the loop can be vectorised.
template <class Sample, class FromStep, class ToStep, class Change>
void move_samples(const Sample* from, FromStep from_step, Sample* to, ToStep to_step, int count,
                  Change change) {
  for (int i = 0; i < count; ++i) {
    to[i * to_step] = static_cast<Sample>(change(from[i * from_step]));
  }
}

void fill(const GstVideoFrame& frame, const SampleRun& run, guint value) {
  locate(frame, run, [&]<class Sample>(Sample* samples, auto step) {
    for (int i = 0; i < run.count; ++i) {
      samples[i * step] = static_cast<Sample>(value << frame.info.finfo->shift[run.component]);
    }
  });
}

guint black(const GstVideoInfo& info, guint component) {
  constexpr guint lowest_luma = 16;
  constexpr guint no_chroma = 128;
  const guint level = GST_VIDEO_INFO_IS_YUV(&info) && component > 0            ? no_chroma
                      : info.colorimetry.range == GST_VIDEO_COLOR_RANGE_16_235 ? lowest_luma
                                                                               : 0;
  return level << (info.finfo->depth[component] - byte_bits);
}

}  // namespace

guint8* first_sample(const GstVideoFrame& frame, guint component) {
  // GStreamer 1.22 gives the offset of P010's last component in samples instead of bytes.
  const GstVideoFormatInfo& format = *frame.info.finfo;
  return GST_VIDEO_FRAME_COMP_DATA(&frame, component) +
         (format.depth[component] > byte_bits ? format.poffset[component] % 2 : 0);
}

void read_samples(const GstVideoFrame& frame, const SampleRun& run, void* plain) {
  locate(frame, run, [&]<class Sample>(Sample* samples, auto step) {
    move_samples(samples, step, static_cast<Sample*>(plain), Adjacent{}, run.count,
                 [shift = shift_of(frame, run)](Sample sample) { return sample >> shift; });
  });
}

void write_samples(const GstVideoFrame& frame, const SampleRun& run, const void* plain) {
  locate(frame, run, [&]<class Sample>(Sample* samples, auto step) {
    move_samples(static_cast<const Sample*>(plain), Adjacent{}, samples, step, run.count,
                 [shift = shift_of(frame, run)](Sample sample) { return sample << shift; });
  });
}

void paint_around(const GstVideoFrame& frame, const GstVideoRectangle& picture) {
  const GstVideoFormatInfo* format = frame.info.finfo;
  if (GST_VIDEO_FORMAT_INFO_IS_RGB(format) && format->pixel_stride[0] == 4) {
    for (std::ptrdiff_t row = 0; row < frame.info.height; ++row) {
      std::memset(static_cast<guint8*>(frame.data[0]) + row * frame.info.stride[0], G_MAXUINT8,
                  static_cast<std::size_t>(frame.info.width) * 4);
    }
  }
  if (picture.w == frame.info.width && picture.h == frame.info.height) {
    return;
  }
  for (guint component = 0; component < std::min(format->n_components, 3U); ++component) {
    const auto across = [&](int x) { return GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(format, component, x); };
    const auto down = [&](int y) { return GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(format, component, y); };
    const int width = across(frame.info.width);
    const int right = across(picture.x + picture.w);
    for (int row = 0; row < down(frame.info.height); ++row) {
      const bool beside = row >= down(picture.y) && row < down(picture.y + picture.h);
      fill(frame, {component, row, 0, beside ? across(picture.x) : right}, black(frame.info, component));
      fill(frame, {component, row, right, width - right}, black(frame.info, component));
    }
  }
}

}  // namespace tidepool::codecs
