#include "gst-plugin/codecs/lean/canvas.h"

#include <algorithm>

#include "gst-plugin/pool/memory/host.h"
#include "gst-plugin/support/video_handles.h"

namespace tidepool::codecs {
namespace {

constexpr Bytes overread{128};

/// Rows that are a power of two apart fall into the same few sets of a cache, which costs a seventh of 4K
/// decoding's time.
std::uint32_t padded_width(std::uint32_t width) {
  const std::uint32_t whole = GST_ROUND_UP_128(width);
  return whole % 1024 == 0 ? whole + 128 : whole;
}

Bytes plane_bytes(const Geometry& geometry, guint plane, gint& stride) {
  const GstVideoFormatInfo* info = gst_video_format_get_info(geometry.format);
  gint components[GST_VIDEO_MAX_COMPONENTS];
  gst_video_format_info_component(info, plane, components);
  const gint component = components[0];
  stride = GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(info, component, static_cast<gint>(geometry.width)) *
           info->pixel_stride[component];
  return Bytes{static_cast<std::uint64_t>(stride)} *
         GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(info, component, static_cast<gint>(geometry.rows));
}

}  // namespace

Geometry Geometry::for_libavcodec(GstVideoFormat format, std::uint32_t width, std::uint32_t height) {
  // What avcodec_align_dimensions2 asks for at the most: two fields of macroblocks, and two rows for chroma
  // prediction.
  return {format, padded_width(width), GST_ROUND_UP_32(height) + 2};
}

Geometry Geometry::for_dav1d(GstVideoFormat format, std::uint32_t width, std::uint32_t height) {
  return {format, padded_width(width), GST_ROUND_UP_128(height)};
}

Planes Geometry::planes() const {
  Planes planes;
  Bytes offset;
  for (guint plane = 0; plane < gst_video_format_get_info(format)->n_planes; ++plane) {
    planes.offsets.at(plane) = offset.count();
    offset += plane_bytes(*this, plane, planes.strides.at(plane));
  }
  return planes;
}

Bytes Geometry::bytes() const {
  Bytes sum = overread;
  gint stride = 0;
  for (guint plane = 0; plane < gst_video_format_get_info(format)->n_planes; ++plane) {
    sum += plane_bytes(*this, plane, stride);
  }
  return sum;
}

void Easel::set_up(const Geometry& geometry, gst::Owned<GstBufferPool> pool) {
  std::unique_lock lock{mutex_};
  std::swap(pool_, pool);
  const bool keeps_store = std::exchange(geometry_, geometry) == geometry && !pool_;
  const auto retired = keeps_store ? nullptr : std::exchange(store_, nullptr);
  lock.unlock();
  if (retired) {
    retired->keep_at_most(0);
  }
}

std::unique_ptr<Canvas> Easel::take(const Geometry& geometry, std::uint32_t number) {
  auto canvas = std::make_unique<Canvas>(Canvas{.geometry = geometry, .lives = mark(number)});
  std::unique_lock lock{mutex_};
  const bool expected = geometry == geometry_;
  const auto pool = gst::retain(expected ? pool_.get() : nullptr);
  canvas->makeshift = !expected && pool_;
  if (expected && !pool && !store_) {
    store_ = std::make_shared<gst::FrameStore>(gst::Disposal{});
  }
  const auto store = expected ? store_ : nullptr;
  lock.unlock();

  GstFlowReturn flow = GST_FLOW_OK;
  if (pool) {
    GstBuffer* buffer = nullptr;
    flow = gst_buffer_pool_acquire_buffer(pool.get(), &buffer, nullptr);
    canvas->buffer = gst::adopt(buffer);
  } else if (canvas->buffer = store ? store->lend() : nullptr; !canvas->buffer) {
    auto fresh = gst::host_frame(geometry.bytes()).value_or(nullptr);
    canvas->buffer = fresh && store ? store->add(std::move(fresh), nullptr) : std::move(fresh);
  }
  // Both kinds of memory stay where they are for life.
  canvas->data =
      canvas->buffer ? gst::MappedBuffer{canvas->buffer.get(), GST_MAP_WRITE}.bytes().data() : nullptr;
  if (canvas->data != nullptr) {
    return canvas;
  }
  lock.lock();
  failure_ = failure_ != GST_FLOW_OK ? failure_ : flow != GST_FLOW_OK ? flow : out_of_memory;
  return nullptr;
}

GstFlowReturn Easel::failure() {
  const std::scoped_lock lock{mutex_};
  return std::exchange(failure_, GST_FLOW_OK);
}

std::shared_ptr<void> Easel::mark(std::uint32_t number) {
  auto lives = std::make_shared<char>();
  const std::scoped_lock lock{mutex_};
  std::erase_if(canvases_, [](const auto& entry) { return entry.second.expired(); });
  canvases_.emplace(number, lives);
  return lives;
}

bool Easel::has_canvas_for(std::uint32_t number) {
  const std::scoped_lock lock{mutex_};
  const auto [first, last] = canvases_.equal_range(number);
  return std::any_of(first, last, [](const auto& entry) { return !entry.second.expired(); });
}

}  // namespace tidepool::codecs
