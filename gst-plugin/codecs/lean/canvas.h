#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include <gst/video/video.h>
#include <tidepool/pool/bytes.h>

#include "gst-plugin/pool/memory/frame_store.h"

namespace tidepool::codecs {

/// Where the planes of a picture lie in memory.
struct Planes {
  std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{};
  std::array<gint, GST_VIDEO_MAX_PLANES> strides{};
};

/// The memory that a decoder draws a planar picture in: every row starts on a multiple of 64 bytes, and there
/// is room past the picture for whole blocks and for SIMD code that reads on.
struct Geometry {
  GstVideoFormat format = GST_VIDEO_FORMAT_UNKNOWN;
  std::uint32_t width = 0;
  std::uint32_t rows = 0;

  /// For a coded size, as libavcodec's decoders and as dav1d need it.
  [[nodiscard]] static Geometry for_libavcodec(GstVideoFormat format, std::uint32_t width,
                                               std::uint32_t height);
  [[nodiscard]] static Geometry for_dav1d(GstVideoFormat format, std::uint32_t width, std::uint32_t height);

  [[nodiscard]] Planes planes() const;
  [[nodiscard]] Bytes bytes() const;
  bool operator==(const Geometry&) const = default;
};

/// A frame in a decoder's hands. It is not kept mapped, so that its memory can go downstream while the
/// decoder still refers to it; and since it is then shared, whoever wants to write there gets a copy.
struct Canvas {
  gst::Owned<GstBuffer> buffer;
  guint8* data = nullptr;
  Geometry geometry;
  /// It is from outside the pool, which was still set up for another geometry.
  bool makeshift = false;
  std::shared_ptr<void> lives;
};

/// Gives a decoder its canvases: from the budgeted pool when downstream offers one, else from a store of its
/// own. Thread-safe, since a decoder's threads draw on it.
class Easel {
 public:
  /// The failure that nobody has told the bus of yet.
  static constexpr GstFlowReturn out_of_memory = GST_FLOW_CUSTOM_ERROR;

  Easel() = default;
  Easel(const Easel&) = delete;
  Easel& operator=(const Easel&) = delete;
  ~Easel() { set_up({}, nullptr); }

  /// `pool` is null, or a budgeted one with frames of at least `geometry.bytes()`.
  void set_up(const Geometry& geometry, gst::Owned<GstBufferPool> pool);

  /// For the coded frame of that number. It may wait for the pool. Null on failure.
  [[nodiscard]] std::unique_ptr<Canvas> take(const Geometry& geometry, std::uint32_t number);
  /// Why the first `take` since the last call failed; `GST_FLOW_OK` if none has.
  [[nodiscard]] GstFlowReturn failure();
  /// Stands for a canvas of that frame for as long as it lives, where a library draws in memory of its own.
  [[nodiscard]] std::shared_ptr<void> mark(std::uint32_t number);
  /// Whether a canvas that was taken for that frame still exists.
  [[nodiscard]] bool has_canvas_for(std::uint32_t number);

 private:
  std::mutex mutex_;
  Geometry geometry_;
  gst::Owned<GstBufferPool> pool_;
  std::shared_ptr<gst::FrameStore> store_;
  GstFlowReturn failure_ = GST_FLOW_OK;
  std::multimap<std::uint32_t, std::weak_ptr<void>> canvases_;
};

}  // namespace tidepool::codecs
