#include "gst-plugin/pool/memory/cuda.h"

#include <algorithm>

#include <tidepool/cuda/pinned.h>

#include "gst-plugin/pool/memory/gst_cuda.h"
#include "gst-plugin/pool/memory/host.h"
#include "gst-plugin/support/introspect.h"
#include "pool/backends/cuda/device_memory.h"
#include "pool/backends/cuda/gpu.h"
#include "pool/backends/cuda/usage.h"
#include "pool/backends/host/pages.h"

namespace tidepool::gst {
namespace {

constexpr const char* own_field = "context";

GType own_context_type() {
  static const GType type = g_boxed_type_register_static(
      "TidepoolCudaContext",
      [](gpointer context) noexcept -> gpointer {
        // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): GObject has no way to fail here.
        return new cuda::Context{*static_cast<cuda::Context*>(context)};
      },
      [](gpointer context) { delete static_cast<cuda::Context*>(context); });
  return type;
}

/// Sends a context query, and returns a copy of the answer's structure, or null.
Owned<GstStructure> query_context(GstPad* pad, const char* context_type) {
  const auto query = adopt(gst_query_new_context(context_type));
  GstContext* context = nullptr;
  if (gst_pad_query(pad, query.get()) != FALSE) {
    gst_query_parse_context(query.get(), &context);
  }
  return adopt(context == nullptr ? nullptr : gst_structure_copy(gst_context_get_structure(context)));
}

std::optional<CudaNeighbour> own_context(GstPad* pad) {
  const auto answer = query_context(pad, own_cuda_context_type);
  const GValue* value = answer ? gst_structure_get_value(answer.get(), own_field) : nullptr;
  if (value == nullptr || !G_VALUE_HOLDS(value, own_context_type())) {
    return std::nullopt;
  }
  return CudaNeighbour{*static_cast<const cuda::Context*>(g_value_get_boxed(value)), nullptr};
}

std::optional<CudaNeighbour> gstreamer_context(GstPad* pad) {
  const GstCuda* library = GstCuda::loaded();
  const auto answer = library == nullptr ? nullptr : query_context(pad, GstCuda::context_type);
  const GValue* value = answer ? gst_structure_get_value(answer.get(), GstCuda::context_type) : nullptr;
  if (value == nullptr || !G_VALUE_HOLDS_OBJECT(value) || g_value_get_object(value) == nullptr) {
    return std::nullopt;
  }
  const std::shared_ptr<GstObject> object = retain(GST_OBJECT(g_value_get_object(value)));
  return CudaNeighbour{
      cuda::Context::borrow(static_cast<CUctx_st*>(library->handle_of(object.get())), object), object};
}

std::optional<CudaNeighbour> context_of(const LinkedStage& stage) {
  // Any other element would forward the query, possibly to a CUDA element that never sees these frames.
  if (stage.passes_frames || !is_cuda_element(stage.element.get())) {
    return std::nullopt;
  }
  auto own = own_context(stage.near_pad.get());
  return own ? own : gstreamer_context(stage.near_pad.get());
}

std::optional<CudaNeighbour> first_among(std::span<const LinkedStage> stages) {
  for (const LinkedStage& stage : stages) {
    if (auto found = stage.next.empty() ? context_of(stage) : first_among(stage.next)) {
      return found;
    }
  }
  return std::nullopt;
}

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

Owned<GstContext> offer_cuda_context(const cuda::Context& context) {
  auto answer = adopt(gst_context_new(own_cuda_context_type, FALSE));
  gst_structure_set(gst_context_writable_structure(answer.get()), own_field, own_context_type(), &context,
                    nullptr);
  return answer;
}

std::optional<CudaNeighbour> find_cuda_neighbour(std::span<const LinkedStage> upstream,
                                                 std::span<const LinkedStage> downstream) {
  auto producer = first_among(upstream);
  return producer ? producer : first_among(downstream);
}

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
