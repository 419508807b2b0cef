#include "gst-plugin/codecs/lean/scaler_slice.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "gst-plugin/codecs/lean/rotation.h"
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

unsigned planes_of(const zimg_image_format& format) { return format.color_family == ZIMG_COLOR_GREY ? 1 : 3; }
std::size_t sample_bytes(const zimg_image_format& format) {
  return format.pixel_type == ZIMG_PIXEL_WORD ? 2 : 1;
}

unsigned shift_across(const zimg_image_format& format, unsigned plane) {
  return plane > 0 ? format.subsample_w : 0;
}
unsigned shift_down(const zimg_image_format& format, unsigned plane) {
  return plane > 0 ? format.subsample_h : 0;
}

ScalerSide narrowed(ScalerSide side, RowRange rows) {
  side.area.y += rows.first;
  side.area.h = std::min(rows.last, side.area.h) - rows.first;
  side.format.height = rows.count();
  return side;
}

/// zimg changes the matrix in 4:4:4. If it then subsamples chroma vertically, it mirrors the rows at the
/// edges of a slice, so the slice makes more rows than it keeps.
RowRange rows_to_make(const ScalerTask& task, RowRange kept) {
  constexpr int reach = 8;
  const zimg_image_format& target = task.target.format;
  if (target.subsample_h == 0 || task.source.format.matrix_coefficients == target.matrix_coefficients) {
    return kept;
  }
  return {std::max(kept.first - Slicing::row_step, 0),
          std::min(kept.last + reach, static_cast<int>(target.height))};
}

/// The rows of the source that contribute to `made`, with the active region that they stand for.
ScalerSide source_of(const ScalerTask& task, RowRange made) {
  const zimg_image_format& source = task.source.format;
  const zimg_image_format& target = task.target.format;
  const double scale = source.active_region.height / target.height;
  const bool resamples = scale != 1 || source.subsample_h != target.subsample_h ||
                         source.chroma_location != target.chroma_location ||
                         source.matrix_coefficients != target.matrix_coefficients;
  // The bicubic filter reaches two chroma rows of the coarser picture to each side.
  const double reach = resamples ? 6 * std::max(scale, 1.0) : 0;
  const RowRange read{GST_ROUND_DOWN_2(static_cast<int>(std::max(made.first * scale - reach, 0.0))),
                      std::min(GST_ROUND_UP_2(static_cast<int>(std::ceil(made.last * scale + reach))),
                               static_cast<int>(source.height))};
  ScalerSide side = narrowed(task.source, read);
  side.format.active_region.top = made.first * scale - read.first;
  side.format.active_region.height = source.active_region.height * made.count() / target.height;
  return side;
}

}  // namespace

Result<ScalerSlice> ScalerSlice::create(const ScalerTask& whole, RowRange rows) {
  ScalerSlice self;
  const RowRange made = rows_to_make(whole, rows);
  self.from_ = {source_of(whole, made)};
  self.to_ = {narrowed(whole.target, made)};
  self.own_ = {rows.first - made.first, rows.last - made.first};
  self.direction_ = whole.direction;
  const zimg_image_format& source = self.from_.format;
  const zimg_image_format& target = self.to_.format;

  zimg_graph_builder_params choices;
  zimg_graph_builder_params_default(&choices, ZIMG_API_VERSION);
  // These parameters match FFmpeg's default bicubic filter.
  choices.resample_filter = choices.resample_filter_uv = ZIMG_RESIZE_BICUBIC;
  choices.filter_param_a = choices.filter_param_a_uv = 0;
  choices.filter_param_b = choices.filter_param_b_uv = 0.6;
  choices.dither_type = target.depth < source.depth ? ZIMG_DITHER_ORDERED : ZIMG_DITHER_NONE;
  // This takes AVX2 at most. Before zimg 3.0.6, AVX-512 gives wrong columns at some ratios just above two.
  choices.cpu_type = ZIMG_CPU_AUTO;
  self.graph_.reset(zimg_filter_graph_build(&source, &target, &choices));
  if (!self.graph_) {
    std::array<char, 256> text{};
    zimg_get_last_error(text.data(), text.size());
    return fail(errc::unsupported_setting, fmt::format("zimg cannot make this conversion: {}", text.data()));
  }
  std::size_t work = 0;
  unsigned rows_in = 0;
  unsigned rows_out = 0;
  zimg_filter_graph_get_tmp_size(self.graph_.get(), &work);
  zimg_filter_graph_get_input_buffering(self.graph_.get(), &rows_in);
  zimg_filter_graph_get_output_buffering(self.graph_.get(), &rows_out);
  self.work_.reset(aligned_bytes(work));
  self.from_.make_scratch(rows_in);
  const bool rotates = whole.direction != GST_VIDEO_ORIENTATION_IDENTITY;
  self.to_.make_scratch(rotates ? std::max<unsigned>(rows_out, Slicing::row_step) : rows_out);
  return self;
}

void ScalerSlice::SliceSide::make_scratch(unsigned count) {
  const unsigned mask = zimg_select_buffer_mask(count);
  const bool whole = mask == ZIMG_BUFFER_MAX;
  for (unsigned plane = 0; plane < planes_of(format); ++plane) {
    const unsigned down = shift_down(format, plane);
    const std::size_t stride =
        GST_ROUND_UP_N((format.width >> shift_across(format, plane)) * sample_bytes(format), alignment);
    scratch.at(plane).reset(aligned_bytes(stride * ((whole ? format.height : mask + 1) >> down)));
    rows.plane[plane] = {scratch.at(plane).get(), static_cast<std::ptrdiff_t>(stride),
                         whole ? mask : mask >> down};
  }
}

guint8* ScalerSlice::SliceSide::scratch_at(unsigned plane, int row, int column) const {
  const auto& ring = rows.plane[plane];
  return static_cast<guint8*>(ring.data) + (row & ring.mask) * ring.stride + column * sample_bytes(format);
}

bool ScalerSlice::SliceSide::can_use_in_place() const {
  const GstVideoInfo& info = frame->info;
  bool usable = info.finfo->n_planes == info.finfo->n_components && info.finfo->shift[0] == 0 &&
                format.width == static_cast<unsigned>(info.width) && area.w == info.width &&
                format.height == static_cast<unsigned>(area.h);
  for (guint plane = 0; plane < info.finfo->n_planes; ++plane) {
    usable = usable &&
             (reinterpret_cast<std::uintptr_t>(frame->data[plane]) | info.stride[plane]) % min_alignment == 0;
  }
  return usable;
}

zimg_image_buffer ScalerSlice::SliceSide::in_place() const {
  zimg_image_buffer buffer{ZIMG_API_VERSION};
  for (unsigned plane = 0; plane < planes_of(format); ++plane) {
    const std::ptrdiff_t stride = GST_VIDEO_FRAME_COMP_STRIDE(frame, plane);
    buffer.plane[plane] = {first_sample(*frame, plane) + (area.y >> shift_down(format, plane)) * stride,
                           stride, ZIMG_BUFFER_MAX};
  }
  return buffer;
}

/// zimg asks for part of one chroma row and the luma rows that go with it. Where the picture's size is odd,
/// its last row and column stand in for those that are missing.
void ScalerSlice::read(int row, int left, int right) const {
  const auto& [area, format] = static_cast<const ScalerSide&>(from_);
  for (unsigned plane = 0; plane < planes_of(format); ++plane) {
    const unsigned across = shift_across(format, plane);
    const unsigned down = shift_down(format, plane);
    const int start = left >> across;
    const int end = GST_VIDEO_SUB_SCALE(across, std::min(right, area.w));
    for (int line = row >> down; line < (row + (1 << format.subsample_h)) >> down; ++line) {
      const int in_frame = (area.y >> down) + std::min(line, GST_VIDEO_SUB_SCALE(down, area.h) - 1);
      read_samples(*from_.frame, {plane, in_frame, start, end - start}, from_.scratch_at(plane, line, start));
      if (end < GST_VIDEO_SUB_SCALE(across, right)) {
        read_samples(*from_.frame, {plane, in_frame, end - 1, 1}, from_.scratch_at(plane, line, end));
      }
    }
  }
}

/// zimg has finished part of one chroma row and the luma rows that go with it. Rows that are to be rotated
/// are written a band at a time, so that each column of the band fills most of a cache line.
void ScalerSlice::write(int row, int left, int right) const {
  const auto& [area, format] = static_cast<const ScalerSide&>(to_);
  const bool rotates = direction_ != GST_VIDEO_ORIENTATION_IDENTITY;
  const int next = row + (1 << format.subsample_h);
  if (row < own_.first || row >= own_.last ||
      (rotates && next % Slicing::row_step != 0 && next < own_.last)) {
    return;
  }
  for (unsigned plane = 0; plane < planes_of(format); ++plane) {
    const unsigned across = shift_across(format, plane);
    const unsigned down = shift_down(format, plane);
    const int start = left >> across;
    const int top = (rotates ? GST_ROUND_DOWN_N(row, Slicing::row_step) : row) >> down;
    const GstVideoRectangle block{(area.x >> across) + start, (area.y >> down) + top,
                                  GST_VIDEO_SUB_SCALE(across, std::min(right, area.w)) - start,
                                  GST_VIDEO_SUB_SCALE(down, std::min(next, area.h)) - top};
    if (rotates) {
      write_rotated(*to_.frame, direction_,
                    {plane, block, to_.scratch_at(plane, top, start), to_.rows.plane[plane].stride});
      continue;
    }
    for (int line = 0; line < block.h; ++line) {
      write_samples(*to_.frame, {plane, block.y + line, block.x, block.w},
                    to_.scratch_at(plane, top + line, start));
    }
  }
}

bool ScalerSlice::convert(const GstVideoFrame& from, const GstVideoFrame& to) noexcept {
  from_.frame = &from;
  to_.frame = &to;
  const zimg_filter_graph_callback unpack = [](void* self, unsigned row, unsigned left, unsigned right) {
    static_cast<ScalerSlice*>(self)->read(static_cast<int>(row), static_cast<int>(left),
                                          static_cast<int>(right));
    return 0;
  };
  const zimg_filter_graph_callback pack = [](void* self, unsigned row, unsigned left, unsigned right) {
    static_cast<ScalerSlice*>(self)->write(static_cast<int>(row), static_cast<int>(left),
                                           static_cast<int>(right));
    return 0;
  };
  const bool reads_in_place = from_.can_use_in_place();
  const bool writes_in_place = direction_ == GST_VIDEO_ORIENTATION_IDENTITY &&
                               own_.count() == static_cast<int>(to_.format.height) && to_.can_use_in_place();
  const zimg_image_buffer readable = reads_in_place ? from_.in_place() : from_.rows;
  const zimg_image_buffer target = writes_in_place ? to_.in_place() : to_.rows;
  zimg_image_buffer_const source{ZIMG_API_VERSION};
  for (unsigned plane = 0; plane < planes_of(from_.format); ++plane) {
    source.plane[plane] = {readable.plane[plane].data, readable.plane[plane].stride,
                           readable.plane[plane].mask};
  }
  return zimg_filter_graph_process(graph_.get(), &source, &target, work_.get(),
                                   reads_in_place ? nullptr : unpack, this, writes_in_place ? nullptr : pack,
                                   this) == ZIMG_ERROR_SUCCESS;
}

}  // namespace tidepool::codecs
