#include "gst-plugin/lib/memory/cuda.h"

#include "gst-plugin/lib/memory/gst_cuda.h"
#include "pool/backends/cuda/device_memory.h"
#include "pool/backends/cuda/gpu.h"
#include "pool/backends/cuda/usage.h"

namespace tidepool::gst {
namespace {

Result<Owned<GstBuffer>> make_frame(GstObject* context, const GstVideoInfo& format) {
  auto frame = GstCuda::loaded()->allocate(context, format);
  if (!frame) {
    return fail(errc::out_of_memory, "the CUDA driver refused to allocate a frame");
  }
  return frame;
}

/// The driver chooses the pitch, and GStreamer's version how many rows a format takes. Two lines of the
/// picture show both, and fit where a frame may not.
Result<Bytes> frame_size(GstObject* context, const GstVideoInfo& format) {
  GstVideoInfo strip = format;
  strip.height = 2;
  return make_frame(context, strip).map([&](const Owned<GstBuffer>& probe) {
    return Bytes{gst_buffer_get_size(probe.get())} * ((static_cast<std::uint64_t>(format.height) + 1) / 2);
  });
}

}  // namespace

Result<FrameKind> cuda_frames(GstStructure* config, const CudaNeighbour& neighbour) {
  GstCaps* borrowed = nullptr;
  guint minimum = 0;
  guint maximum = 0;
  GstVideoInfo format;
  gst_buffer_pool_config_get_params(config, &borrowed, nullptr, &minimum, &maximum);
  const auto caps = retain(borrowed);
  if (!caps || gst_video_info_from_caps(&format, caps.get()) == FALSE) {
    return fail(errc::internal, "the pool was configured with caps that are not raw video");
  }
  const auto gpu = cuda::gpu_of(neighbour.context);
  const auto size =
      gpu.and_then([&](const cuda::Gpu&) { return frame_size(neighbour.object.get(), format); });
  if (!size) {
    return fail(size.error());
  }
  if (size->count() > G_MAXUINT) {
    return fail(errc::size_overflow, "a frame of this format is too large to allocate");
  }
  gst_buffer_pool_config_set_params(config, caps.get(), static_cast<guint>(size->count()), minimum, maximum);
  return FrameKind{.domain = gpu->domain(),
                   .bytes = cuda::DeviceMemory::cost(*size),
                   .make = [object = neighbour.object, format] { return make_frame(object.get(), format); },
                   .memory = "cuda",
                   .room =
                       [context = neighbour.context] {
                         return cuda::usage_of(context).map(
                             [](const cuda::Usage& usage) { return DeviceRoom{usage.free, usage.total}; });
                       }};
}

}  // namespace tidepool::gst
