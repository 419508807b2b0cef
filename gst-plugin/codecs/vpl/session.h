#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <tidepool/pool/error.h>
#include <vpl/mfxvideo.h>

#include "gst-plugin/pool/memory/va.h"

namespace tidepool::gst::vpl {

/// A oneVPL session on a VA display. It takes VA surfaces as they are: a surface's `MemId` points at its id.
///
/// The dispatcher finds the runtime, but the session is opened on the runtime itself, since version 22.6
/// drops the dispatcher's choice of `Copies`.
class Session {
 public:
  /// The runtime's GPU-assisted copy takes 10 MiB of GPU memory unless it is switched off, and on Tiger Lake
  /// is not used unless it is switched on.
  enum class Copies { none, by_gpu };

  /// Fails with `engine_unavailable` when no runtime serves the display's GPU.
  [[nodiscard]] static Result<Session> open(const VaDisplay& display, Copies copies = Copies::none);

  /// The runtime's library, and the newest version of the API that it has.
  [[nodiscard]] const std::string& runtime_path() const;
  [[nodiscard]] mfxVersion api_version() const;

  /// Each of these is the oneVPL function of that name.
  [[nodiscard]] mfxStatus encode_query(mfxVideoParam* asked, mfxVideoParam* corrected) const;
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
  class Allocator;
  struct Runtime;
  struct Close {
    const Runtime* runtime;
    void operator()(mfxSession session) const;
  };

  Session(std::shared_ptr<Allocator> allocator, const Runtime& runtime, mfxSession session)
      : allocator_(std::move(allocator)), session_(session, Close{&runtime}) {}
  [[nodiscard]] const Runtime& runtime() const { return *session_.get_deleter().runtime; }

  /// It also keeps the display open.
  std::shared_ptr<Allocator> allocator_;
  std::unique_ptr<std::remove_pointer_t<mfxSession>, Close> session_;
};

/// The error that a failed call stands for.
[[nodiscard]] tl::unexpected<Error> failure(std::string_view call, mfxStatus status);

}  // namespace tidepool::gst::vpl
