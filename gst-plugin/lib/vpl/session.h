#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <tidepool/pool/error.h>
#include <vpl/mfxdispatcher.h>
#include <vpl/mfxvideo.h>

#include "gst-plugin/lib/memory/va.h"

namespace tidepool::gst::vpl {

/// A oneVPL session on a VA display. It takes VA surfaces as they are: a surface's `MemId` points at its id.
class Session {
 public:
  /// The runtime's GPU-assisted copy takes 10 MiB of GPU memory, so it is on only in sessions that copy.
  enum class Copies { none, by_gpu };

  /// Fails with `engine_unavailable` when no runtime serves the display's GPU.
  [[nodiscard]] static Result<Session> open(const VaDisplay& display, Copies copies = Copies::none);

  [[nodiscard]] mfxSession get() const { return session_.get(); }

 private:
  struct Close {
    void operator()(mfxLoader loader) const { MFXUnload(loader); }
    void operator()(mfxSession session) const { MFXClose(session); }
  };

  explicit Session(VaDisplay display) : display_(std::move(display)) {}

  VaDisplay display_;
  std::unique_ptr<std::remove_pointer_t<mfxLoader>, Close> loader_;
  std::unique_ptr<std::remove_pointer_t<mfxSession>, Close> session_;
};

/// The error that a failed call stands for.
[[nodiscard]] tl::unexpected<Error> failure(std::string_view call, mfxStatus status);

}  // namespace tidepool::gst::vpl
