#include "gst-plugin/codecs/lean/decoder_allocator.h"

#include <algorithm>

#include "gst-plugin/pool/memory/host.h"
#include "gst-plugin/support/video_handles.h"

namespace tidepool::codecs {
namespace {

constexpr Bytes overread_padding{128};

/// Avoids strides that are a multiple of 1024. Such rows map to the same few cache sets, which costs a
/// seventh of the time of a 4K decode.
std::uint32_t padded_width(std::uint32_t width) {
  const std::uint32_t whole = GST_ROUND_UP_128(width);
  return whole % 1024 == 0 ? whole + 128 : whole;
}

Bytes plane_bytes(const FrameGeometry& geometry, guint plane, gint& stride) {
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

FrameGeometry FrameGeometry::for_libavcodec(GstVideoFormat format, std::uint32_t width,
                                            std::uint32_t height) {
  // This is the most that avcodec_align_dimensions2 asks for: whole macroblocks in both fields, and two extra
  // rows for chroma prediction.
  return {format, padded_width(width), GST_ROUND_UP_32(height) + 2};
}

FrameGeometry FrameGeometry::for_dav1d(GstVideoFormat format, std::uint32_t width, std::uint32_t height) {
  return {format, padded_width(width), GST_ROUND_UP_128(height)};
}

PlaneLayout FrameGeometry::planes() const {
  PlaneLayout planes;
  Bytes offset;
  for (guint plane = 0; plane < gst_video_format_get_info(format)->n_planes; ++plane) {
    planes.offsets.at(plane) = offset.count();
    offset += plane_bytes(*this, plane, planes.strides.at(plane));
  }
  return planes;
}

Bytes FrameGeometry::bytes() const {
  Bytes sum = overread_padding;
  gint stride = 0;
  for (guint plane = 0; plane < gst_video_format_get_info(format)->n_planes; ++plane) {
    sum += plane_bytes(*this, plane, stride);
  }
  return sum;
}

void DecoderAllocator::set_up(const FrameGeometry& geometry, gst::Owned<GstBufferPool> pool) {
  std::unique_lock lock{mutex_};
  std::swap(pool_, pool);
  const bool keeps_store = std::exchange(geometry_, geometry) == geometry && !pool_;
  const auto retired = keeps_store ? nullptr : std::exchange(store_, nullptr);
  lock.unlock();
  if (retired) {
    retired->keep_at_most(0);
  }
}

std::unique_ptr<FrameBuffer> DecoderAllocator::take(const FrameGeometry& geometry, std::uint32_t number) {
  auto frame_buffer =
      std::make_unique<FrameBuffer>(FrameBuffer{.geometry = geometry, .token = track(number)});
  std::unique_lock lock{mutex_};
  const bool expected = geometry == geometry_;
  const auto pool = gst::retain(expected ? pool_.get() : nullptr);
  frame_buffer->unpooled = !expected && pool_;
  if (expected && !pool && !store_) {
    store_ = std::make_shared<gst::FrameStore>(gst::FrameDisposal{});
  }
  const auto store = expected ? store_ : nullptr;
  lock.unlock();

  GstFlowReturn flow = GST_FLOW_OK;
  if (pool) {
    GstBuffer* buffer = nullptr;
    flow = gst_buffer_pool_acquire_buffer(pool.get(), &buffer, nullptr);
    frame_buffer->buffer = gst::adopt(buffer);
  } else if (frame_buffer->buffer = store ? store->lend() : nullptr; !frame_buffer->buffer) {
    auto fresh = gst::host_frame(geometry.bytes()).value_or(nullptr);
    frame_buffer->buffer = fresh && store ? store->add(std::move(fresh), nullptr) : std::move(fresh);
  }
  // The pointer stays valid after unmapping, because neither pooled nor private host memory ever moves.
  frame_buffer->data = frame_buffer->buffer
                           ? gst::MappedBuffer{frame_buffer->buffer.get(), GST_MAP_WRITE}.bytes().data()
                           : nullptr;
  if (frame_buffer->data != nullptr) {
    return frame_buffer;
  }
  lock.lock();
  failure_ = failure_ != GST_FLOW_OK ? failure_ : flow != GST_FLOW_OK ? flow : out_of_memory;
  return nullptr;
}

GstFlowReturn DecoderAllocator::failure() {
  const std::scoped_lock lock{mutex_};
  return std::exchange(failure_, GST_FLOW_OK);
}

std::shared_ptr<void> DecoderAllocator::track(std::uint32_t number) {
  auto token = std::make_shared<char>();
  const std::scoped_lock lock{mutex_};
  std::erase_if(buffers_by_frame_, [](const auto& entry) { return entry.second.expired(); });
  buffers_by_frame_.emplace(number, token);
  return token;
}

bool DecoderAllocator::has_buffer_for(std::uint32_t number) {
  const std::scoped_lock lock{mutex_};
  const auto [first, last] = buffers_by_frame_.equal_range(number);
  return std::any_of(first, last, [](const auto& entry) { return !entry.second.expired(); });
}

}  // namespace tidepool::codecs
