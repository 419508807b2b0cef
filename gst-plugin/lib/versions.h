#pragma once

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
/// out the first, and each of them keeps its input.
[[nodiscard]] inline std::uint32_t va_output_delay(GstElementFactory* encoder) {
  if (gst_plugin_feature_check_version(GST_PLUGIN_FEATURE(encoder), 1, 26, 0) == FALSE) {
    return 0;
  }
  return std::string_view{GST_OBJECT_NAME(encoder)}.find("vp8") == std::string_view::npos ? 4 : 1;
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
