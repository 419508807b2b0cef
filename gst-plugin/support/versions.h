#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <gst/video/video.h>

// The differences between GStreamer 1.22 and 1.28 in the libraries and elements that the pools work with.
// libgstva and libgstcuda keep their sonames when their ABI changes, so each check uses the version that is
// loaded and not that of the headers.
namespace tidepool::gst::versions {

/// Storage for the output of `gst_va_dmabuf_allocator_get_format`. That is a GstVideoInfo in 1.22, and from
/// 1.24 a GstVideoInfoDmaDrm, which begins with one. The caps cannot be used instead, because from 1.24 a
/// DMABuf's format there is just `DMA_DRM`.
union VaDmabufFormat {
  GstVideoInfo info;
  char room[2 * sizeof(GstVideoInfo)];
};
#if GST_CHECK_VERSION(1, 24, 0)
static_assert(offsetof(GstVideoInfoDmaDrm, vinfo) == 0 &&
              sizeof(GstVideoInfoDmaDrm) <= sizeof(VaDmabufFormat));
#endif

/// From 1.26, a va encoder with non-live input delays its output by this many frames, so that the GPU can
/// work on several at once. Each delayed frame keeps its input buffer.
[[nodiscard]] inline std::uint32_t va_output_delay(GstElementFactory* encoder) {
  if (gst_plugin_feature_check_version(GST_PLUGIN_FEATURE(encoder), 1, 26, 0) == FALSE) {
    return 0;
  }
  return std::string_view{GST_OBJECT_NAME(encoder)}.find("vp8") == std::string_view::npos ? 4 : 1;
}

/// The frames that an output delay adds to those that an H.264 or HEVC encoder keeps. One frame in every
/// `b_frames` + 1 is a reference picture, which would have been kept anyway.
[[nodiscard]] constexpr std::uint32_t va_delayed_frames(std::uint32_t delay, std::uint32_t references,
                                                        std::uint32_t b_frames) {
  return delay - std::min(references, delay / (b_frames + 1));
}

/// The number of references that an encoder keeps to a reference picture's input buffer after it has output
/// that frame, and never reads again. Zero except for the va H.264 and HEVC encoders, in the versions whose
/// source has been checked.
[[nodiscard]] inline int references_to_coded_input(GstElementFactory* encoder) {
  GstPluginFeature* feature = GST_PLUGIN_FEATURE(encoder);
  const bool known = encoder != nullptr &&
                     g_strcmp0(gst_plugin_feature_get_plugin_name(feature), "va") == 0 &&
                     std::string_view{GST_OBJECT_NAME(encoder)}.find("h26") != std::string_view::npos &&
                     gst_plugin_feature_check_version(feature, 1, 29, 0) == FALSE;
  return known ? 2 : 0;
}

/// From 1.26, `vadeinterlace` outputs a stream's first frames even if its method needs earlier ones. Older
/// versions drop them.
[[nodiscard]] inline bool va_deinterlacer_keeps_first_frames(GstElementFactory* deinterlacer) {
  return gst_plugin_feature_check_version(GST_PLUGIN_FEATURE(deinterlacer), 1, 26, 0) != FALSE;
}

/// The public first members of GstCudaBufferPool, which are the same in all supported versions.
struct GstCudaPoolPrefix {
  GstBufferPool parent;
  GstObject* context;
};

/// The public first members of GstCudaMemory, which are also the same.
struct GstCudaMemoryPrefix {
  GstMemory parent;
  GstObject* context;
  GstVideoInfo info;
};

/// libgstcuda has this function from 1.24, when each memory gained a GstCudaStream. A producer puts its
/// stream in the pool's configuration and does not wait for its own writes. A reader waits for them only if
/// the memory belongs to that stream.
inline constexpr const char* cuda_stream_getter = "gst_buffer_pool_config_get_cuda_stream";
using GetCudaStream = GstMiniObject*(GstStructure* config);

/// `gst_cuda_allocator_alloc` in 1.22, and from 1.24.
using CudaAllocate = GstMemory*(GstAllocator*, GstObject* context, const GstVideoInfo*);
using CudaAllocateOnStream = GstMemory*(GstAllocator*, GstObject* context, GstMiniObject* stream,
                                        const GstVideoInfo*);

}  // namespace tidepool::gst::versions
