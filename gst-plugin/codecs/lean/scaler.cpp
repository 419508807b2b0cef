#include "gst-plugin/codecs/lean/scaler.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "gst-plugin/codecs/lean/samples.h"

namespace tidepool::codecs {
namespace {

constexpr std::size_t alignment = 64;
/// The alignment that zimg needs to use a plane in place, without AVX-512.
constexpr std::uintptr_t min_alignment = 32;

void* aligned_bytes(std::size_t size) {
  void* memory = std::aligned_alloc(alignment, GST_ROUND_UP_N(size + 1, alignment));
  return memory != nullptr ? memory : throw std::bad_alloc{};
}

tl::unexpected<Error> last_error(const char* doing) {
  std::array<char, 256> text{};
  zimg_get_last_error(text.data(), text.size());
  return fail(errc::unsupported_setting, fmt::format("zimg cannot {}: {}", doing, text.data()));
}

unsigned planes_of(const zimg_image_format& format) { return format.color_family == ZIMG_COLOR_GREY ? 1 : 3; }
std::size_t sample_bytes(const zimg_image_format& format) {
  return format.pixel_type == ZIMG_PIXEL_WORD ? 2 : 1;
}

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

zimg_image_format describe(const GstVideoInfo& info, const GstVideoRectangle& area) {
  zimg_image_format format;
  zimg_image_format_default(&format, ZIMG_API_VERSION);
  const bool yuv = GST_VIDEO_INFO_IS_YUV(&info);
  format.color_family = yuv                            ? ZIMG_COLOR_YUV
                        : GST_VIDEO_INFO_IS_RGB(&info) ? ZIMG_COLOR_RGB
                                                       : ZIMG_COLOR_GREY;
  format.subsample_w = yuv ? info.finfo->w_sub[1] : 0;
  format.subsample_h = yuv ? info.finfo->h_sub[1] : 0;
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

zimg_image_buffer in_place(const GstVideoFrame& frame) {
  zimg_image_buffer buffer{ZIMG_API_VERSION};
  for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS(&frame); ++component) {
    buffer.plane[component] = {GST_VIDEO_FRAME_COMP_DATA(&frame, component),
                               GST_VIDEO_FRAME_COMP_STRIDE(&frame, component), ZIMG_BUFFER_MAX};
  }
  return buffer;
}

}  // namespace

Result<std::unique_ptr<Scaler>> Scaler::create(const GstVideoInfo& from, const GstVideoInfo& to) {
  std::unique_ptr<Scaler> self{new Scaler};
  ScalerSide& source = self->from_;
  ScalerSide& target = self->to_;
  source.area = {0, 0, from.width, from.height};
  target.area = picture_within(from, to);
  source.format = describe(from, source.area);
  target.format = describe(to, target.area);
  match_grey(source.format, target.format);
  match_grey(target.format, source.format);
  // If the chroma layout does not change, chroma is scaled as an independent picture, as FFmpeg does.
  if (source.format.chroma_location == target.format.chroma_location &&
      source.format.subsample_w == target.format.subsample_w &&
      source.format.subsample_h == target.format.subsample_h) {
    source.format.chroma_location = target.format.chroma_location = ZIMG_CHROMA_CENTER;
  }
  source.format.active_region = {0, 0, 1.0 * from.width * target.format.width / target.area.w,
                                 1.0 * from.height * target.format.height / target.area.h};

  zimg_graph_builder_params choices;
  zimg_graph_builder_params_default(&choices, ZIMG_API_VERSION);
  // These parameters match FFmpeg's default bicubic filter.
  choices.resample_filter = choices.resample_filter_uv = ZIMG_RESIZE_BICUBIC;
  choices.filter_param_a = choices.filter_param_a_uv = 0;
  choices.filter_param_b = choices.filter_param_b_uv = 0.6;
  choices.dither_type = target.format.depth < source.format.depth ? ZIMG_DITHER_ORDERED : ZIMG_DITHER_NONE;
  self->graph_.reset(zimg_filter_graph_build(&source.format, &target.format, &choices));
  if (!self->graph_) {
    return last_error("make this conversion");
  }
  std::size_t work = 0;
  unsigned rows_in = 0;
  unsigned rows_out = 0;
  zimg_filter_graph_get_tmp_size(self->graph_.get(), &work);
  zimg_filter_graph_get_input_buffering(self->graph_.get(), &rows_in);
  zimg_filter_graph_get_output_buffering(self->graph_.get(), &rows_out);
  self->work_.reset(aligned_bytes(work));
  source.make_scratch(rows_in);
  target.make_scratch(rows_out);
  return self;
}

void Scaler::ScalerSide::make_scratch(unsigned count) {
  const unsigned mask = zimg_select_buffer_mask(count);
  for (unsigned plane = 0; plane < planes_of(format); ++plane) {
    const unsigned fewer_rows = plane > 0 ? format.subsample_h : 0;
    const std::size_t stride = GST_ROUND_UP_N(
        (format.width >> (plane > 0 ? format.subsample_w : 0)) * sample_bytes(format), alignment);
    const bool whole = mask == ZIMG_BUFFER_MAX;
    scratch.at(plane).reset(aligned_bytes(stride * ((whole ? format.height : mask + 1) >> fewer_rows)));
    rows.plane[plane] = {scratch.at(plane).get(), static_cast<std::ptrdiff_t>(stride),
                         whole ? mask : mask >> fewer_rows};
  }
}

bool Scaler::ScalerSide::can_use_in_place(const GstVideoFrame& candidate) const {
  const GstVideoInfo& info = candidate.info;
  bool usable = info.finfo->n_planes == info.finfo->n_components && info.finfo->shift[0] == 0 &&
                format.width == static_cast<unsigned>(info.width) &&
                format.height == static_cast<unsigned>(info.height) && area.w == info.width &&
                area.h == info.height;
  for (guint plane = 0; plane < info.finfo->n_planes; ++plane) {
    usable =
        usable &&
        (reinterpret_cast<std::uintptr_t>(candidate.data[plane]) | info.stride[plane]) % min_alignment == 0;
  }
  return usable;
}

/// zimg's callbacks ask for part of one chroma row and the luma rows that go with it. For each row, `move`
/// receives the run clipped to the picture, its address in the scratch buffer, the number of samples clipped,
/// and whether the row is below the picture. The last row stands in for such a row.
template <class Move>
void Scaler::ScalerSide::for_each_row(unsigned first, unsigned left, unsigned right, const Move& move) const {
  for (unsigned plane = 0; plane < planes_of(format); ++plane) {
    const unsigned across = plane > 0 ? format.subsample_w : 0;
    const unsigned down = plane > 0 ? format.subsample_h : 0;
    const auto start = static_cast<int>(left >> across);
    const int end = GST_VIDEO_SUB_SCALE(across, static_cast<int>(right));
    const int count = std::min(end, GST_VIDEO_SUB_SCALE(across, area.w)) - start;
    const int last_row = GST_VIDEO_SUB_SCALE(down, area.h) - 1;
    for (unsigned row = first >> down; row < (first + (1U << format.subsample_h)) >> down; ++row) {
      auto* line = static_cast<guint8*>(rows.plane[plane].data) +
                   (row & rows.plane[plane].mask) * rows.plane[plane].stride;
      move(SampleRun{plane, (area.y >> down) + std::min(static_cast<int>(row), last_row),
                     (area.x >> across) + start, count},
           line + start * sample_bytes(format), end - start - count, static_cast<int>(row) > last_row);
    }
  }
}

Result<> Scaler::convert(const GstVideoFrame& from, GstVideoFrame& to) {
  from_.frame = &from;
  to_.frame = &to;
  const zimg_filter_graph_callback read = [](void* data, unsigned row, unsigned left, unsigned right) {
    const ScalerSide& side = *static_cast<ScalerSide*>(data);
    side.for_each_row(row, left, right, [&](const SampleRun& run, guint8* plain, int cut, bool /*below*/) {
      read_samples(*side.frame, run, plain);
      if (cut > 0) {
        read_samples(*side.frame, {run.component, run.row, run.first + run.count - 1, 1},
                     plain + run.count * sample_bytes(side.format));
      }
    });
    return 0;
  };
  const zimg_filter_graph_callback write = [](void* data, unsigned row, unsigned left, unsigned right) {
    const ScalerSide& side = *static_cast<ScalerSide*>(data);
    side.for_each_row(row, left, right, [&](const SampleRun& run, guint8* plain, int /*cut*/, bool below) {
      if (!below) {
        write_samples(*side.frame, run, plain);
      }
    });
    return 0;
  };
  const bool reads_in_place = from_.can_use_in_place(from);
  const bool writes_in_place = to_.can_use_in_place(to);
  const zimg_image_buffer readable = reads_in_place ? in_place(from) : from_.rows;
  const zimg_image_buffer target = writes_in_place ? in_place(to) : to_.rows;
  zimg_image_buffer_const source{ZIMG_API_VERSION};
  for (unsigned plane = 0; plane < planes_of(from_.format); ++plane) {
    source.plane[plane] = {readable.plane[plane].data, readable.plane[plane].stride,
                           readable.plane[plane].mask};
  }
  paint_around(to, to_.area);
  return zimg_filter_graph_process(graph_.get(), &source, &target, work_.get(),
                                   reads_in_place ? nullptr : read, &from_, writes_in_place ? nullptr : write,
                                   &to_) == ZIMG_ERROR_SUCCESS
             ? Result<>{}
             : last_error("convert a frame");
}

}  // namespace tidepool::codecs
