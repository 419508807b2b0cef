#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <tidepool/pool/error.h>
#include <vpl/mfxvideo.h>

#include "gst-plugin/pool/memory/va_memory.h"

namespace tidepool::gst::vpl {

/// The mode is always set explicitly. The runtime's GPU-assisted copy takes 10 MiB of GPU memory unless it
/// is turned off, and Tiger Lake does not use it unless it is turned on.
enum class GpuCopyMode { none, by_gpu };

struct InstalledRuntime {
  std::string path;
  /// The newest API version that the runtime supports.
  mfxVersion api{};
};

/// The entry points of one runtime. Its library is never unloaded, like a GStreamer plugin.
struct VplRuntime : InstalledRuntime {
  explicit VplRuntime(const InstalledRuntime& found);
  /// Looks a function up, and clears `complete` if it is missing.
  void* find(const char* name);

  void* library;
  bool complete = true;
  // The type is spelled out because naming the deprecated MFXInitEx would cause a warning.
  mfxStatus (*init)(mfxInitParam, mfxSession*) = reinterpret_cast<decltype(init)>(find("MFXInitEx"));
#define TIDEPOOL_FUNCTION(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(#name))
  TIDEPOOL_FUNCTION(MFXClose);
  TIDEPOOL_FUNCTION(MFXVideoCORE_SetHandle);
  TIDEPOOL_FUNCTION(MFXVideoCORE_SetFrameAllocator);
  TIDEPOOL_FUNCTION(MFXVideoCORE_SyncOperation);
  TIDEPOOL_FUNCTION(MFXVideoENCODE_Query);
  TIDEPOOL_FUNCTION(MFXVideoENCODE_QueryIOSurf);
  TIDEPOOL_FUNCTION(MFXVideoENCODE_Init);
  TIDEPOOL_FUNCTION(MFXVideoENCODE_GetVideoParam);
  TIDEPOOL_FUNCTION(MFXVideoENCODE_EncodeFrameAsync);
  TIDEPOOL_FUNCTION(MFXVideoENCODE_Close);
  TIDEPOOL_FUNCTION(MFXVideoVPP_Init);
  TIDEPOOL_FUNCTION(MFXVideoVPP_RunFrameVPPAsync);
#undef TIDEPOOL_FUNCTION
};

/// A oneVPL session on a VA display. It uses VA surfaces directly: a surface's `MemId` points to its
/// VASurfaceID.
///
/// The dispatcher is used only to find the runtime. The session is opened on the runtime itself, because
/// version 22.6 ignores a `GpuCopyMode` that is passed through the dispatcher.
class VplSession {
 public:
  /// Fails with `engine_unavailable` if no runtime supports the display's GPU.
  [[nodiscard]] static Result<VplSession> open(const VaDisplay& display,
                                               GpuCopyMode copies = GpuCopyMode::none);

  [[nodiscard]] const VplRuntime& runtime() const { return *session_.get_deleter().runtime; }

  /// Calls one of the runtime's functions, with this session as its first argument.
  template <class Function, class... Arguments>
  mfxStatus call(Function VplRuntime::* function, Arguments... arguments) const {
    return (runtime().*function)(session_.get(), arguments...);
  }

 private:
  class VplSessionAllocator;
  [[nodiscard]] static std::optional<VplSession> open_with(const VplRuntime& runtime,
                                                           const VaDisplay& display, GpuCopyMode copies);
  struct VplSessionCloser {
    const VplRuntime* runtime;
    void operator()(mfxSession session) const { runtime->MFXClose(session); }
  };

  VplSession(std::shared_ptr<VplSessionAllocator> allocator, const VplRuntime& runtime, mfxSession session)
      : allocator_(std::move(allocator)), session_(session, VplSessionCloser{&runtime}) {}

  /// The allocator also keeps the display open.
  std::shared_ptr<VplSessionAllocator> allocator_;
  std::unique_ptr<std::remove_pointer_t<mfxSession>, VplSessionCloser> session_;
};

/// Translates the status of a failed oneVPL call into an error.
[[nodiscard]] tl::unexpected<Error> failure(std::string_view call, mfxStatus status);

}  // namespace tidepool::gst::vpl
