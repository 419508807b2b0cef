#include "gst-plugin/codecs/vpl/uploader.h"

#include "gst-plugin/codecs/vpl/parameters.h"
#include "gst-plugin/support/video_handles.h"

namespace tidepool::gst::vpl {
namespace {

constexpr guint row_alignment = 64;
constexpr mfxU32 copy_timeout_ms = 30'000;

/// The GPU copy reads whole aligned planes, which must be consecutive in one memory block.
bool is_padded(const GstVideoFrame& frame, const mfxFrameInfo& info) {
  const auto stride = static_cast<gsize>(frame.info.stride[0]);
  const gsize luma = stride * info.Height;
  return gst_buffer_n_memory(frame.buffer) == 1 && stride % row_alignment == 0 &&
         frame.info.stride[1] == frame.info.stride[0] && frame.info.offset[0] == 0 &&
         frame.info.offset[1] == luma && gst_buffer_get_size(frame.buffer) >= luma * 3 / 2;
}

}  // namespace

Result<SurfaceUploader> SurfaceUploader::open(const VaDisplay& display, const GstVideoInfo& format) {
  auto surfaces = VaSurfaces::create(display, format);
  if (!surfaces) {
    return fail(std::move(surfaces.error()));
  }
  SurfaceUploader uploader{std::move(*surfaces), format};
  mfxVideoParam copy{};
  copy.AsyncDepth = 1;
  copy.IOPattern = MFX_IOPATTERN_IN_SYSTEM_MEMORY | MFX_IOPATTERN_OUT_VIDEO_MEMORY;
  copy.vpp.In = copy.vpp.Out = frame_info(format);
  if (auto session = VplSession::open(display, GpuCopyMode::by_gpu);
      session && session->call(&VplRuntime::MFXVideoVPP_Init, &copy) >= MFX_ERR_NONE) {
    uploader.session_.emplace(std::move(*session));
  }
  return uploader;
}

GstVideoAlignment SurfaceUploader::alignment(const GstVideoInfo& format) {
  GstVideoAlignment alignment{};
  alignment.padding_right = GST_ROUND_UP_64(format.width) - format.width;
  alignment.padding_bottom = frame_info(format).Height - format.height;
  return alignment;
}

Result<Owned<GstBuffer>> SurfaceUploader::upload(GstBuffer* frame) {
  const auto source = MappedVideoFrame::map(format_, frame, GST_MAP_READ);
  if (!source) {
    return fail(errc::internal, "a frame could not be read");
  }
  auto surface = surfaces_.take();
  if (!surface || copy_by_gpu(source->get(), surface->get())) {
    return surface;
  }
  const auto target = MappedVideoFrame::map(format_, surface->get(), GST_MAP_WRITE);
  if (!target || gst_video_frame_copy(&target->get(), &source->get()) == FALSE) {
    return fail(errc::gpu_failed, "a frame could not be copied to the GPU");
  }
  return surface;
}

bool SurfaceUploader::copy_by_gpu(const GstVideoFrame& source, GstBuffer* surface) {
  mfxFrameSurface1 from{};
  mfxFrameSurface1 to{};
  from.Info = to.Info = frame_info(format_);
  if (!session_ || !is_padded(source, from.Info)) {
    return false;
  }
  from.Data.Y = static_cast<mfxU8*>(source.data[0]);
  from.Data.UV = static_cast<mfxU8*>(source.data[1]);
  from.Data.V = from.Data.UV + (from.Info.BitDepthLuma > 8 ? 2 : 1);
  from.Data.Pitch = static_cast<mfxU16>(source.info.stride[0]);
  unsigned surface_id = va_surface_of(surface);
  to.Data.MemId = &surface_id;

  mfxSyncPoint sync = nullptr;
  if (session_->call(&VplRuntime::MFXVideoVPP_RunFrameVPPAsync, &from, &to, nullptr, &sync) < MFX_ERR_NONE ||
      sync == nullptr ||
      session_->call(&VplRuntime::MFXVideoCORE_SyncOperation, sync, copy_timeout_ms) != MFX_ERR_NONE) {
    // Closing the session waits until the runtime has stopped using `from` and `to`, which are on this stack.
    session_.reset();
    return false;
  }
  ++copies_by_gpu_;
  return true;
}

}  // namespace tidepool::gst::vpl
