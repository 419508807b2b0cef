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

/// Measures a frame's size by allocating two rows. The pitch depends on the driver and the row count on
/// GStreamer's version, and two rows reveal both while fitting where a whole frame might not.
Result<Bytes> frame_size(GstObject* context, const GstVideoInfo& format) {
  GstVideoInfo strip = format;
  strip.height = 2;
  return make_frame(context, nullptr, strip).map([&](const Owned<GstBuffer>& probe) {
    return Bytes{gst_buffer_get_size(probe.get())} * ((static_cast<std::uint64_t>(format.height) + 1) / 2);
  });
}

/// Also writes the frame size into `config`, as GstCudaBufferPool does.
Result<FrameSpec> cuda_frames(GstStructure* config, const CudaNeighbour& neighbour) {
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
      gpu.and_then([&](const cuda::NvidiaGpu&) { return frame_size(neighbour.object.get(), format); });
  if (!size) {
    return fail(size.error());
  }
  if (size->count() > G_MAXUINT) {
    return fail(errc::size_overflow, "a frame of this format is too large to allocate");
  }
  gst_buffer_pool_config_set_params(config, caps.get(), static_cast<guint>(size->count()), minimum, maximum);
  return FrameSpec{.domain = gpu->domain(),
                   .bytes = cuda::DeviceMemory::cost(*size),
                   .make = [object = neighbour.object, stream = GstCuda::loaded()->stream_in(config),
                            format] { return make_frame(object.get(), stream, format); },
                   .memory = "cuda",
                   .device_memory =
                       [context = neighbour.context] {
                         return cuda::usage_of(context).map([](const cuda::DeviceUsage& usage) {
                           return DeviceMemoryInfo{usage.free, usage.total};
                         });
                       }};
}

FrameSpec pinned_frames(const cuda::Context& context, const HostLayout& layout) {
  // Slabs are page-aligned and their blocks are consecutive, so rounding the block size up aligns every
  // block.
  const Bytes alignment = std::min(Bytes{layout.params.align} + Bytes{1}, host::Pages::cost(Bytes{1}));
  const Bytes bytes = layout.bytes().rounded_up(alignment);
  FrameSpec spec = host_frames(layout);
  spec.memory = "pinned";
  spec.pinning =
      FramePinning{[layout, bytes, allocator = cuda::PinnedAllocator{context}](Reservation& reservation) {
                     return allocator.allocate(bytes, reservation).map([&](cuda::PinnedMemory memory) {
                       std::byte* data = memory.bytes().data();
                       return layout.wrap(data, std::make_shared<cuda::PinnedMemory>(std::move(memory)));
                     });
                   },
                   [bytes](std::uint64_t frames) { return cuda::PinnedAllocator::cost(bytes, frames); }};
  return spec;
}

}  // namespace

PoolMemory cuda_memory(const CudaNeighbour& neighbour) {
  // GstCudaBufferPool's `set_config` is skipped, because it allocates a whole frame outside the budget to
  // learn the size.
  return {
      PoolMemoryType::cuda, GstCuda::loaded()->pool_type(), GST_TYPE_BUFFER_POOL,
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
