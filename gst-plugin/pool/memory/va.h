#pragma once

#include <memory>
#include <string>

#include <gst/video/video.h>

#include "gst-plugin/pool/memory/pool_memory.h"

// GStreamer's VA library is declared unstable, so its use is confined to the implementation of this file.
namespace tidepool::gst {

/// A connection to a GPU's VA driver. Copies share it.
class VaDisplay {
 public:
  [[nodiscard]] static Result<VaDisplay> open(const std::string& path);
  /// The display that an element's pipeline has for `path`, or else a new one, which the pipeline is given.
  [[nodiscard]] static Result<VaDisplay> share(GstElement* element, const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// libva's VADisplay.
  [[nodiscard]] void* native() const;
  /// Whether a buffer is a surface of this very display.
  [[nodiscard]] bool owns(GstBuffer* buffer) const;
  [[nodiscard]] bool answer_context_query(GstElement* element, GstQuery* query) const;

 private:
  friend class VaSurfaces;
  VaDisplay(std::shared_ptr<GstObject> object, std::string path)
      : object_(std::move(object)), path_(std::move(path)) {}

  std::shared_ptr<GstObject> object_;
  std::string path_;
};

/// Surfaces for an encoder, made as they are needed and reused once they are let go.
class VaSurfaces {
 public:
  [[nodiscard]] static Result<VaSurfaces> create(const VaDisplay& display, const GstVideoInfo& format);
  [[nodiscard]] Result<Owned<GstBuffer>> take();

 private:
  explicit VaSurfaces(Owned<GstBufferPool> pool) : pool_(std::move(pool)) {}

  Owned<GstBufferPool> pool_;
};

/// The VASurfaceID of a buffer that a display owns.
[[nodiscard]] unsigned va_surface_of(GstBuffer* buffer);

/// Returns once the GPU has finished writing a VA surface, and at once for any other buffer.
void wait_for_surface(GstBuffer* buffer);

/// Whether it is a GstVaPool. It may be null.
[[nodiscard]] bool is_va_pool(GstBufferPool* pool);

/// VA surfaces, from the allocator that the producer puts in the pool's configuration.
[[nodiscard]] PoolMemory va_memory();

/// What a surface of this format really takes on `gpu`.
[[nodiscard]] Bytes va_surface_bytes(GstVideoFormat format, std::uint32_t width, std::uint32_t height,
                                     const Domain& gpu);

}  // namespace tidepool::gst
