#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "gst-plugin/pool/memory/frame_store.h"
#include "gst-plugin/support/frame_geometry.h"

namespace tidepool::codecs {

/// The memory that a decoder writes one picture into. The buffer is not kept mapped, so it can be pushed
/// downstream while the decoder still uses it as a reference. Its memory is then shared, so an element that
/// maps it for writing gets a copy.
struct FrameBuffer {
  gst::Owned<GstBuffer> buffer;
  guint8* data = nullptr;
  FrameGeometry geometry;
  /// The buffer was allocated outside the pool, because the pool was still configured for another geometry.
  bool unpooled = false;
  /// From `DecoderAllocator::track`.
  std::shared_ptr<void> token;
};

/// Allocates a decoder's frame buffers: from the budgeted pool if downstream offers one, and otherwise from a
/// private store. Thread-safe, because the codec library calls it from its own threads.
class DecoderAllocator {
 public:
  /// Returned by `failure` when a private allocation failed. Unlike a pool's error, it has not been posted on
  /// the bus.
  static constexpr GstFlowReturn out_of_memory = GST_FLOW_CUSTOM_ERROR;

  DecoderAllocator() = default;
  DecoderAllocator(const DecoderAllocator&) = delete;
  DecoderAllocator& operator=(const DecoderAllocator&) = delete;
  ~DecoderAllocator() { set_up({}, nullptr); }

  /// `pool` is null, or a budgeted pool whose frames have at least `geometry.bytes()`.
  void set_up(const FrameGeometry& geometry, gst::Owned<GstBufferPool> pool);

  /// Allocates a buffer for the coded frame `number`, and may block on the pool. Returns null on failure.
  [[nodiscard]] std::unique_ptr<FrameBuffer> take(const FrameGeometry& geometry, std::uint32_t number);
  /// Returns and clears the first failure of `take` since the last call, or `GST_FLOW_OK`.
  [[nodiscard]] GstFlowReturn failure();
  /// Returns a token that makes `has_buffer_for(number)` true while it lives. Use it directly when the codec
  /// library allocates the picture itself.
  [[nodiscard]] std::shared_ptr<void> track(std::uint32_t number);
  /// Whether a picture of the coded frame `number` is still allocated.
  [[nodiscard]] bool has_buffer_for(std::uint32_t number);

 private:
  std::mutex mutex_;
  FrameGeometry geometry_;
  gst::Owned<GstBufferPool> pool_;
  std::shared_ptr<gst::FrameStore> store_;
  GstFlowReturn failure_ = GST_FLOW_OK;
  std::multimap<std::uint32_t, std::weak_ptr<void>> buffers_by_frame_;
};

}  // namespace tidepool::codecs
