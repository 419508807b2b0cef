#include "gst-plugin/codecs/vpl/session.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include <dlfcn.h>
#include <fmt/format.h>
#include <vpl/mfxdispatcher.h>

#include "gst-plugin/support/vpl_encoder.h"

namespace tidepool::gst::vpl {
namespace {

/// Lists the runtimes that the dispatcher finds, newest first.
std::vector<InstalledRuntime> installed_runtimes() {
  const std::unique_ptr<std::remove_pointer_t<mfxLoader>, decltype(&MFXUnload)> loader{MFXLoad(), MFXUnload};
  std::vector<InstalledRuntime> found;
  mfxHDL path = nullptr;
  for (mfxU32 i = 0;
       loader && MFXEnumImplementations(loader.get(), i, MFX_IMPLCAPS_IMPLPATH, &path) == MFX_ERR_NONE; ++i) {
    mfxHDL description = nullptr;
    if (std::ranges::count(found, static_cast<const char*>(path), &InstalledRuntime::path) == 0 &&
        MFXEnumImplementations(loader.get(), i, MFX_IMPLCAPS_IMPLDESCSTRUCTURE, &description) ==
            MFX_ERR_NONE) {
      found.push_back(
          {static_cast<const char*>(path), static_cast<mfxImplDescription*>(description)->ApiVersion});
      MFXDispReleaseImplDescription(loader.get(), description);
    }
    MFXDispReleaseImplDescription(loader.get(), path);
  }
  return found;
}

/// The runtime to try first on a GPU, or null. If the GPU has none yet, `offered` becomes it.
const VplRuntime* preferred_runtime(const VaDisplay& display,
                                    const std::optional<InstalledRuntime>& offered = {}) {
  static std::mutex mutex;
  static std::map<std::string, VplRuntime> by_gpu;
  const std::scoped_lock lock{mutex};
  const auto found =
      offered ? by_gpu.try_emplace(display.path(), *offered).first : by_gpu.find(display.path());
  return found == by_gpu.end() ? nullptr : &found->second;
}

}  // namespace

/// The runtime allocates its internal surfaces itself, and calls this allocator only to get the handles of
/// input surfaces. The exception is the lookahead of version 22.6, which asks it for the surfaces of the
/// downscaled frames.
class VplSession::VplSessionAllocator {
 public:
  explicit VplSessionAllocator(VaDisplay display) : display_(std::move(display)) {
    callbacks_.pthis = this;
    callbacks_.Alloc = [](mfxHDL self, mfxFrameAllocRequest* request,
                          mfxFrameAllocResponse* response) noexcept {
      try {
        return static_cast<VplSessionAllocator*>(self)->allocate(*request, *response);
      } catch (const std::bad_alloc&) {
        return MFX_ERR_MEMORY_ALLOC;
      }
    };
    // Free does nothing, because the surfaces live as long as the session.
    callbacks_.Free = [](mfxHDL, mfxFrameAllocResponse*) { return MFX_ERR_NONE; };
    callbacks_.Lock = callbacks_.Unlock = [](mfxHDL, mfxMemId, mfxFrameData*) { return MFX_ERR_UNSUPPORTED; };
    callbacks_.GetHDL = [](mfxHDL, mfxMemId id, mfxHDL* handle) {
      *handle = id;
      return MFX_ERR_NONE;
    };
  }
  VplSessionAllocator(const VplSessionAllocator&) = delete;
  VplSessionAllocator& operator=(const VplSessionAllocator&) = delete;

  [[nodiscard]] mfxFrameAllocator* callbacks() { return &callbacks_; }

 private:
  struct AllocatedSurface {
    Owned<GstBuffer> buffer;
    unsigned id = 0;
  };

  mfxStatus allocate(const mfxFrameAllocRequest& request, mfxFrameAllocResponse& response) {
    constexpr unsigned scaled_frames = MFX_MEMTYPE_FROM_VPPOUT | MFX_MEMTYPE_EXTERNAL_FRAME;
    if ((request.Type & scaled_frames) != scaled_frames || request.Info.FourCC != MFX_FOURCC_NV12 || pool_) {
      return MFX_ERR_UNSUPPORTED;
    }
    GstVideoInfo format;
    gst_video_info_set_format(&format, GST_VIDEO_FORMAT_NV12, request.Info.Width, request.Info.Height);
    auto pool = VaSurfaces::create(display_, format);
    if (!pool) {
      return MFX_ERR_MEMORY_ALLOC;
    }
    pool_.emplace(std::move(*pool));
    surfaces_.resize(request.NumFrameMin);
    for (AllocatedSurface& surface : surfaces_) {
      auto buffer = pool_->take();
      if (!buffer) {
        return MFX_ERR_MEMORY_ALLOC;
      }
      surface.id = va_surface_of(buffer->get());
      surface.buffer = std::move(*buffer);
      memory_ids_.push_back(&surface.id);
    }
    response.mids = memory_ids_.data();
    response.NumFrameActual = request.NumFrameMin;
    return MFX_ERR_NONE;
  }

  VaDisplay display_;
  mfxFrameAllocator callbacks_{};
  std::optional<VaSurfaces> pool_;
  std::vector<AllocatedSurface> surfaces_;
  std::vector<mfxMemId> memory_ids_;
};

VplRuntime::VplRuntime(const InstalledRuntime& found)
    : InstalledRuntime(found), library(::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {}

void* VplRuntime::find(const char* name) {
  void* symbol = library == nullptr ? nullptr : ::dlsym(library, name);
  complete = complete && symbol != nullptr;
  return symbol;
}

void prefer_runtime(const VaDisplay& display, const VplRuntimeFile& runtime) {
  preferred_runtime(display, InstalledRuntime{runtime.path, {.Version = runtime.api}});
}

std::optional<VplSession> VplSession::open_with(const VplRuntime& runtime, const VaDisplay& display,
                                                GpuCopyMode copies) {
  mfxInitParam parameters{};
  parameters.Implementation =
      static_cast<mfxIMPL>(MFX_IMPL_HARDWARE_ANY) | static_cast<mfxIMPL>(MFX_IMPL_VIA_VAAPI);
  parameters.Version.Major = 1;
  parameters.GPUCopy = copies == GpuCopyMode::by_gpu ? MFX_GPUCOPY_ON : MFX_GPUCOPY_OFF;
  auto allocator = std::make_shared<VplSessionAllocator>(display);
  mfxSession created = nullptr;
  if (!runtime.complete || runtime.init(parameters, &created) < MFX_ERR_NONE) {
    return std::nullopt;
  }
  VplSession session{allocator, runtime, created};
  // Setting the display binds the session to a GPU.
  if (runtime.MFXVideoCORE_SetHandle(created, MFX_HANDLE_VA_DISPLAY, display.native()) < MFX_ERR_NONE ||
      runtime.MFXVideoCORE_SetFrameAllocator(created, allocator->callbacks()) < MFX_ERR_NONE) {
    return std::nullopt;
  }
  return session;
}

Result<VplSession> VplSession::open(const VaDisplay& display, GpuCopyMode copies) {
  if (const VplRuntime* preferred = preferred_runtime(display)) {
    if (auto session = open_with(*preferred, display, copies)) {
      return std::move(*session);
    }
  }
  static const std::vector<VplRuntime> runtimes = [] {
    const std::vector<InstalledRuntime> found = installed_runtimes();
    return std::vector<VplRuntime>{found.begin(), found.end()};
  }();
  for (const VplRuntime& runtime : runtimes) {
    if (auto session = open_with(runtime, display, copies)) {
      return std::move(*session);
    }
  }
  return fail(errc::engine_unavailable, fmt::format("no oneVPL runtime serves {}", display.path()));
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
