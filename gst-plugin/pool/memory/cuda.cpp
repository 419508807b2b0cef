#include "gst-plugin/pool/memory/cuda.h"

#include <algorithm>

#include <tidepool/cuda/pinned.h>

#include "gst-plugin/pool/memory/gst_cuda.h"
#include "gst-plugin/pool/memory/host.h"
#include "pool/backends/cuda/device_memory.h"
#include "pool/backends/cuda/gpu.h"
#include "pool/backends/cuda/usage.h"
#include "pool/backends/host/pages.h"

namespace tidepool::gst {
namespace {

Result<Owned<GstBuffer>> make_frame(GstObject* context, const GstCuda::Stream& stream,
                                    const GstVideoInfo& format) {
  auto frame = GstCuda::loaded()->allocate(context, stream, format);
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
  return make_frame(context, nullptr, strip).map([&](const Owned<GstBuffer>& probe) {
    return Bytes{gst_buffer_get_size(probe.get())} * ((static_cast<std::uint64_t>(format.height) + 1) / 2);
  });
}

/// It writes the size of a frame into the configuration, as GstCudaBufferPool does.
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
                   .make = [object = neighbour.object, stream = GstCuda::loaded()->stream_in(config),
                            format] { return make_frame(object.get(), stream, format); },
                   .memory = "cuda",
                   .room =
                       [context = neighbour.context] {
                         return cuda::usage_of(context).map(
                             [](const cuda::Usage& usage) { return DeviceRoom{usage.free, usage.total}; });
                       }};
}

FrameKind pinned_frames(const cuda::Context& context, const HostLayout& layout) {
  // A slab starts on a page, and the blocks of one size follow each other.
  const Bytes alignment = std::min(Bytes{layout.params.align} + Bytes{1}, host::Pages::cost(Bytes{1}));
  const Bytes bytes = layout.bytes().rounded_up(alignment);
  FrameKind kind = host_frames(layout);
  kind.memory = "pinned";
  kind.pinning =
      Pinning{[layout, bytes, allocator = cuda::PinnedAllocator{context}](Reservation& reservation) {
                return allocator.allocate(bytes, reservation).map([&](cuda::PinnedMemory memory) {
                  std::byte* data = memory.bytes().data();
                  return layout.wrap(data, std::make_shared<cuda::PinnedMemory>(std::move(memory)));
                });
              },
              [bytes](std::uint64_t frames) { return cuda::PinnedAllocator::cost(bytes, frames); }};
  return kind;
}

}  // namespace

PoolMemory cuda_memory(const CudaNeighbour& neighbour) {
  // GstCudaBufferPool would allocate a whole frame, outside the budget, to learn its size.
  return {
      MemoryType::cuda, GstCuda::loaded()->pool_type(), GST_TYPE_BUFFER_POOL,
      [neighbour](GstBufferPool* /*pool*/, GstStructure* config) { return cuda_frames(config, neighbour); },
      [object = neighbour.object](GstBufferPool* pool) { GstCuda::set_context(pool, object.get()); }};
}

PoolMemory pinned_memory(const cuda::Context& context) {
  PoolMemory memory = host_memory();
  memory.frames = [context](GstBufferPool* /*pool*/, GstStructure* config) {
    return HostLayout::of(config).map(
        [&](const HostLayout& layout) { return pinned_frames(context, layout); });
  };
  return memory;
}

}  // namespace tidepool::gst
