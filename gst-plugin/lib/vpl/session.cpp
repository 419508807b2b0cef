#include "gst-plugin/lib/vpl/session.h"

#include <fmt/core.h>

namespace tidepool::gst::vpl {
namespace {

void require(mfxLoader loader, const char* property, mfxVariantType type, mfxU32 value) {
  mfxVariant variant{};
  variant.Version.Version = MFX_VARIANT_VERSION;
  variant.Type = type;
  if (type == MFX_VARIANT_TYPE_U16) {
    variant.Data.U16 = static_cast<mfxU16>(value);
  } else {
    variant.Data.U32 = value;
  }
  MFXSetConfigFilterProperty(MFXCreateConfig(loader), reinterpret_cast<const mfxU8*>(property), variant);
}

/// The runtime allocates what it needs for itself, and asks only for the handles of the surfaces that it is
/// given.
mfxFrameAllocator* surface_bridge() {
  static mfxFrameAllocator bridge = [] {
    mfxFrameAllocator made{};
    made.pthis = &bridge;
    made.Alloc = [](mfxHDL, mfxFrameAllocRequest*, mfxFrameAllocResponse*) { return MFX_ERR_UNSUPPORTED; };
    made.Free = [](mfxHDL, mfxFrameAllocResponse*) { return MFX_ERR_NONE; };
    made.Lock = made.Unlock = [](mfxHDL, mfxMemId, mfxFrameData*) { return MFX_ERR_UNSUPPORTED; };
    made.GetHDL = [](mfxHDL, mfxMemId id, mfxHDL* handle) {
      *handle = id;
      return MFX_ERR_NONE;
    };
    return made;
  }();
  return &bridge;
}

}  // namespace

Result<Session> Session::open(const VaDisplay& display, Copies copies) {
  Session session{display};
  session.loader_.reset(MFXLoad());
  mfxLoader loader = session.loader_.get();
  if (loader == nullptr) {
    return failure("MFXLoad", MFX_ERR_MEMORY_ALLOC);
  }
  require(loader, "mfxImplDescription.Impl", MFX_VARIANT_TYPE_U32, MFX_IMPL_TYPE_HARDWARE);
  require(loader, "mfxImplDescription.AccelerationMode", MFX_VARIANT_TYPE_U32, MFX_ACCEL_MODE_VIA_VAAPI);
  require(loader, "DeviceCopy", MFX_VARIANT_TYPE_U16,
          copies == Copies::by_gpu ? MFX_GPUCOPY_ON : MFX_GPUCOPY_OFF);

  // There is an implementation for each GPU and runtime, the newest runtime first. Each refuses the display
  // of a GPU that is not its own.
  for (mfxU32 index = 0;; ++index) {
    mfxSession created = nullptr;
    const mfxStatus status = MFXCreateSession(loader, index, &created);
    session.session_.reset(created);
    if (status == MFX_ERR_NOT_FOUND || index > 64) {
      return fail(errc::engine_unavailable, fmt::format("no oneVPL runtime serves {}", display.path()));
    }
    if (status >= MFX_ERR_NONE &&
        MFXVideoCORE_SetHandle(created, MFX_HANDLE_VA_DISPLAY, display.native()) >= MFX_ERR_NONE &&
        MFXVideoCORE_SetFrameAllocator(created, surface_bridge()) >= MFX_ERR_NONE) {
      return session;
    }
  }
}

tl::unexpected<Error> failure(std::string_view call, mfxStatus status) {
  const auto as = [&](const ErrorKind& kind, const char* what) {
    return fail(kind, fmt::format("{} ({} returned {})", what, call, static_cast<int>(status)));
  };
  switch (status) {
    case MFX_ERR_MEMORY_ALLOC:
      return as(errc::out_of_memory, "the GPU driver could not allocate memory");
    case MFX_WRN_DEVICE_BUSY:
      return as(errc::gpu_busy, "the GPU stayed too busy to take a frame");
    case MFX_ERR_GPU_HANG:
    case MFX_WRN_IN_EXECUTION:
      return as(errc::gpu_hang, "the GPU hung");
    case MFX_ERR_UNSUPPORTED:
    case MFX_ERR_INVALID_VIDEO_PARAM:
    case MFX_ERR_INCOMPATIBLE_VIDEO_PARAM:
    case MFX_WRN_PARTIAL_ACCELERATION:
      return as(errc::unsupported_setting, "the GPU does not support these settings");
    default:
      return as(errc::gpu_failed, "the GPU or its driver failed");
  }
}

}  // namespace tidepool::gst::vpl
