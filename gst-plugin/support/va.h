#pragma once

#include <memory>
#include <string>

#include <gst/video/video.h>
#include <tidepool/pool/domain.h>
#include <tidepool/pool/error.h>

#include "gst-plugin/support/handles.h"

// VA displays and surfaces. GStreamer's VA library is declared unstable, so only the files that implement
// this header use it.
namespace tidepool::gst {

/// A connection to a GPU's VA driver. Copies share the connection.
class VaDisplay {
 public:
  [[nodiscard]] static Result<VaDisplay> open(const std::string& path);
  /// Returns the display that an element's pipeline has for `path`. If there is none, it opens one and shares
  /// it with the pipeline.
  [[nodiscard]] static Result<VaDisplay> share(GstElement* element, const std::string& path);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// libva's VADisplay.
  [[nodiscard]] void* native() const;
  /// Whether a buffer is a surface of this display, and not just of the same GPU.
  [[nodiscard]] bool owns(GstBuffer* buffer) const;
  [[nodiscard]] bool answer_context_query(GstElement* element, GstQuery* query) const;

 private:
  friend class VaSurfaces;
  VaDisplay(std::shared_ptr<GstObject> object, std::string path)
      : object_(std::move(object)), path_(std::move(path)) {}

  std::shared_ptr<GstObject> object_;
  std::string path_;
};

/// An unbudgeted pool of input surfaces for an encoder, which allocates on demand.
class VaSurfaces {
 public:
  [[nodiscard]] static Result<VaSurfaces> create(const VaDisplay& display, const GstVideoInfo& format);
  [[nodiscard]] Result<Owned<GstBuffer>> take();

 private:
  explicit VaSurfaces(Owned<GstBufferPool> pool) : pool_(std::move(pool)) {}

  Owned<GstBufferPool> pool_;
};

/// Waits until the GPU has finished writing a VA surface. Returns at once for any other buffer.
void wait_for_surface(GstBuffer* buffer);

/// The memory that a surface of this format really takes on `gpu`, with the driver's padding.
[[nodiscard]] Bytes va_surface_bytes(GstVideoFormat format, std::uint32_t width, std::uint32_t height,
                                     const Domain& gpu);

}  // namespace tidepool::gst
