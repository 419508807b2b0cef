#pragma once

#include <optional>

#include "gst-plugin/codecs/vpl/session.h"

namespace tidepool::gst::vpl {

/// Copies frames into VA surfaces. It keeps no frame, and makes surfaces only as they are needed.
///
/// The GPU does the copy if the frame has the padding that `alignment` asks for. Otherwise, or if the runtime
/// cannot, the CPU does.
class Uploader {
 public:
  [[nodiscard]] static Result<Uploader> open(const VaDisplay& display, const GstVideoInfo& format);
  [[nodiscard]] static GstVideoAlignment alignment(const GstVideoInfo& format);

  [[nodiscard]] Result<Owned<GstBuffer>> upload(GstBuffer* frame);
  [[nodiscard]] std::uint64_t copies_by_gpu() const { return copies_by_gpu_; }

 private:
  Uploader(VaSurfaces surfaces, const GstVideoInfo& format)
      : surfaces_(std::move(surfaces)), format_(format) {}

  [[nodiscard]] bool copy_by_gpu(const GstVideoFrame& source, GstBuffer* surface);

  VaSurfaces surfaces_;
  GstVideoInfo format_;
  std::optional<Session> session_;
  std::uint64_t copies_by_gpu_ = 0;
};

}  // namespace tidepool::gst::vpl
