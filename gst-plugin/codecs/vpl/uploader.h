#pragma once

#include <optional>

#include "gst-plugin/codecs/vpl/session.h"

// Runtime 22.6 has the GPU-assisted copy only for GPUs before Arc, and it needs libigfxcmrt7.
namespace tidepool::gst::vpl {

/// Copies frames from system memory into VA surfaces, which are allocated on demand. It keeps no input frame.
///
/// The GPU does the copy if the frame is padded as `alignment` asks and the runtime supports it. Otherwise
/// the CPU does.
class SurfaceUploader {
 public:
  [[nodiscard]] static Result<SurfaceUploader> open(const VaDisplay& display, const GstVideoInfo& format);
  [[nodiscard]] static GstVideoAlignment alignment(const GstVideoInfo& format);

  [[nodiscard]] Result<Owned<GstBuffer>> upload(GstBuffer* frame);
  [[nodiscard]] std::uint64_t copies_by_gpu() const { return copies_by_gpu_; }

 private:
  SurfaceUploader(VaSurfaces surfaces, const GstVideoInfo& format)
      : surfaces_(std::move(surfaces)), format_(format) {}

  [[nodiscard]] bool copy_by_gpu(const GstVideoFrame& source, GstBuffer* surface);

  VaSurfaces surfaces_;
  GstVideoInfo format_;
  std::optional<VplSession> session_;
  std::uint64_t copies_by_gpu_ = 0;
};

}  // namespace tidepool::gst::vpl
