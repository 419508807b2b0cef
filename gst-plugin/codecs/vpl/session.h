#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <tidepool/pool/error.h>
#include <vpl/mfxvideo.h>

#include "gst-plugin/pool/memory/va_memory.h"

namespace tidepool::gst::vpl {

/// A oneVPL session on a VA display. It uses VA surfaces directly: a surface's `MemId` points to its
/// VASurfaceID.
///
/// The dispatcher is used only to find the runtime. The session is opened on the runtime itself, because
/// version 22.6 ignores a `GpuCopyMode` that is passed through the dispatcher.
class VplSession {
 public:
  /// The mode is always set explicitly. The runtime's GPU-assisted copy takes 10 MiB of GPU memory unless it
  /// is turned off, and Tiger Lake does not use it unless it is turned on.
  enum class GpuCopyMode { none, by_gpu };

  /// Fails with `engine_unavailable` if no runtime supports the display's GPU.
  [[nodiscard]] static Result<VplSession> open(const VaDisplay& display,
                                               GpuCopyMode copies = GpuCopyMode::none);

  /// The path of the runtime's library, and the newest API version that it supports.
  [[nodiscard]] const std::string& runtime_path() const;
  [[nodiscard]] mfxVersion api_version() const;

  /// Each of these calls the oneVPL function of the same name.
  [[nodiscard]] mfxStatus encode_query(mfxVideoParam* requested, mfxVideoParam* corrected) const;
  [[nodiscard]] mfxStatus encode_query_io_surf(mfxVideoParam* parameters,
                                               mfxFrameAllocRequest* request) const;
  [[nodiscard]] mfxStatus encode_init(mfxVideoParam* parameters) const;
  [[nodiscard]] mfxStatus encode_get_video_param(mfxVideoParam* parameters) const;
  [[nodiscard]] mfxStatus encode_frame_async(mfxEncodeCtrl* control, mfxFrameSurface1* surface,
                                             mfxBitstream* bitstream, mfxSyncPoint* sync) const;
  void encode_close() const;
  [[nodiscard]] mfxStatus vpp_init(mfxVideoParam* parameters) const;
  [[nodiscard]] mfxStatus vpp_run_frame_async(mfxFrameSurface1* from, mfxFrameSurface1* to,
                                              mfxSyncPoint* sync) const;
  [[nodiscard]] mfxStatus sync_operation(mfxSyncPoint sync, mfxU32 milliseconds) const;

 private:
  class VplSessionAllocator;
  struct VplRuntime;
  struct VplSessionCloser {
    const VplRuntime* runtime;
    void operator()(mfxSession session) const;
  };

  VplSession(std::shared_ptr<VplSessionAllocator> allocator, const VplRuntime& runtime, mfxSession session)
      : allocator_(std::move(allocator)), session_(session, VplSessionCloser{&runtime}) {}
  [[nodiscard]] const VplRuntime& runtime() const { return *session_.get_deleter().runtime; }

  /// The allocator also keeps the display open.
  std::shared_ptr<VplSessionAllocator> allocator_;
  std::unique_ptr<std::remove_pointer_t<mfxSession>, VplSessionCloser> session_;
};

/// Translates the status of a failed oneVPL call into an error.
[[nodiscard]] tl::unexpected<Error> failure(std::string_view call, mfxStatus status);

}  // namespace tidepool::gst::vpl
