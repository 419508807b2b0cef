#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <gst/video/video.h>

// What differs between the versions of GStreamer, from 1.22 to 1.28, in the libraries and elements that the
// pools deal with. libgstva and libgstcuda keep their sonames when their calls change, so each guard goes by
// what is loaded, and not by the headers.
namespace tidepool::gst::versions {

/// Room for what `gst_va_dmabuf_allocator_get_format` writes: a GstVideoInfo in 1.22, and from 1.24 a
/// GstVideoInfoDmaDrm, which begins with one. From then on, a DMABuf's caps say only `DMA_DRM` for its
/// format.
union VaDmabufFormat {
  GstVideoInfo info;
  char room[2 * sizeof(GstVideoInfo)];
};
#if GST_CHECK_VERSION(1, 24, 0)
static_assert(offsetof(GstVideoInfoDmaDrm, vinfo) == 0 &&
              sizeof(GstVideoInfoDmaDrm) <= sizeof(VaDmabufFormat));
#endif

/// From 1.26, a va encoder whose input is not live keeps so many frames that it has encoded before it puts
/// out the first, and each of them keeps its input. That lets the GPU work on several at once.
[[nodiscard]] inline std::uint32_t va_output_delay(GstElementFactory* encoder) {
  if (gst_plugin_feature_check_version(GST_PLUGIN_FEATURE(encoder), 1, 26, 0) == FALSE) {
    return 0;
  }
  return std::string_view{GST_OBJECT_NAME(encoder)}.find("vp8") == std::string_view::npos ? 4 : 1;
}

/// What such a delay adds to the frames that an H.264 or HEVC encoder keeps. One frame in each `b_frames` + 1
/// is a reference picture, which it would have kept anyway.
[[nodiscard]] constexpr std::uint32_t va_delayed_frames(std::uint32_t delay, std::uint32_t references,
                                                        std::uint32_t b_frames) {
  return delay - std::min(references, delay / (b_frames + 1));
}

/// How many references an encoder keeps to the input buffer of a reference picture, without reading it again,
/// after it has put out that frame. Zero for all but the va encoders for H.264 and HEVC, and for versions
/// whose source has not been checked.
[[nodiscard]] inline int references_to_coded_input(GstElementFactory* encoder) {
  GstPluginFeature* feature = GST_PLUGIN_FEATURE(encoder);
  const bool known = encoder != nullptr &&
                     g_strcmp0(gst_plugin_feature_get_plugin_name(feature), "va") == 0 &&
                     std::string_view{GST_OBJECT_NAME(encoder)}.find("h26") != std::string_view::npos &&
                     gst_plugin_feature_check_version(feature, 1, 29, 0) == FALSE;
  return known ? 2 : 0;
}

/// From 1.26, `vadeinterlace` puts out a stream's first frames even if its method asks for earlier ones.
/// Before that it drops them.
[[nodiscard]] inline bool va_deinterlacer_keeps_first_frames(GstElementFactory* deinterlacer) {
  return gst_plugin_feature_check_version(GST_PLUGIN_FEATURE(deinterlacer), 1, 26, 0) != FALSE;
}

/// The public beginning of GstCudaBufferPool, which is the same in all of them.
struct CudaPool {
  GstBufferPool parent;
  GstObject* context;
};

/// That of GstCudaMemory, likewise.
struct CudaMemory {
  GstMemory parent;
  GstObject* context;
  GstVideoInfo info;
};

/// libgstcuda has this function from 1.24, which gave each memory a GstCudaStream. A producer puts its stream
/// in the pool's configuration, and leaves its writes unfinished there. Only memory that has that stream
/// makes a reader wait for them.
inline constexpr const char* cuda_stream_getter = "gst_buffer_pool_config_get_cuda_stream";
using GetCudaStream = GstMiniObject*(GstStructure* config);

/// `gst_cuda_allocator_alloc` in 1.22, and from 1.24.
using CudaAllocate = GstMemory*(GstAllocator*, GstObject* context, const GstVideoInfo*);
using CudaAllocateOnStream = GstMemory*(GstAllocator*, GstObject* context, GstMiniObject* stream,
                                        const GstVideoInfo*);

}  // namespace tidepool::gst::versions
