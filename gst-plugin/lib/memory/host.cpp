#include "gst-plugin/lib/memory/host.h"

#include <algorithm>

#include <gst/video/video.h>
#include <tidepool/cuda/pinned.h>

#include "pool/backends/host/pages.h"

namespace tidepool::gst {
namespace {

struct Layout {
  GstVideoInfo info{};
  GstVideoAlignment alignment{};
  GstAllocationParams params{};
  bool with_meta = false;
  guint size = 0;

  [[nodiscard]] Bytes bytes() const { return Bytes{params.prefix} + Bytes{size} + Bytes{params.padding}; }
};

/// `owner` has the memory at `data`.
template <class Owner>
Owned<GstBuffer> wrap(Layout layout, std::byte* data, Owner owner) {
  auto buffer = adopt(gst_buffer_new());
  gst_buffer_append_memory(
      buffer.get(), gst_memory_new_wrapped(GstMemoryFlags{}, data, layout.bytes().count(),
                                           layout.params.prefix, layout.size, new Owner{std::move(owner)},
                                           [](gpointer held) { delete static_cast<Owner*>(held); }));
  if (layout.with_meta) {
    GstVideoInfo& info = layout.info;
    GstVideoMeta* meta = gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                                        GST_VIDEO_INFO_FORMAT(&info), info.width, info.height,
                                                        info.finfo->n_planes, info.offset, info.stride);
    meta->alignment = layout.alignment;
  }
  return buffer;
}

Result<Owned<GstBuffer>> make_frame(const Layout& layout) {
  return host::Pages::allocate(layout.bytes()).map([&](host::Pages pages) {
    std::byte* data = pages.data();
    return wrap(layout, data, std::move(pages));
  });
}

Pinning pinning_in(const cuda::Context& context, const Layout& layout) {
  // A slab starts on a page, and the blocks of one size follow each other.
  const Bytes alignment = std::min(Bytes{layout.params.align} + Bytes{1}, host::Pages::cost(Bytes{1}));
  const Bytes bytes = layout.bytes().rounded_up(alignment);
  return {[layout, bytes, allocator = cuda::PinnedAllocator{context}](Reservation& reservation) {
            return allocator.allocate(bytes, reservation).map([&](cuda::PinnedMemory memory) {
              std::byte* data = memory.bytes().data();
              return wrap(layout, data, std::move(memory));
            });
          },
          [bytes](std::uint64_t frames) { return cuda::PinnedAllocator::cost(bytes, frames); }};
}

}  // namespace

Result<Owned<GstBuffer>> host_frame(Bytes size) {
  return make_frame({.size = static_cast<guint>(size.count())});
}

Result<FrameKind> host_frames(GstStructure* config, const std::optional<cuda::Context>& pin_in) {
  Layout layout;
  GstCaps* caps = nullptr;
  gst_buffer_pool_config_get_params(config, &caps, &layout.size, nullptr, nullptr);
  gst_buffer_pool_config_get_allocator(config, nullptr, &layout.params);
  layout.with_meta = gst_buffer_pool_config_has_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META) != FALSE;
  bool valid = gst_video_info_from_caps(&layout.info, caps) != FALSE;
  if (valid && layout.with_meta &&
      gst_buffer_pool_config_has_option(config, GST_BUFFER_POOL_OPTION_VIDEO_ALIGNMENT) != FALSE) {
    gst_buffer_pool_config_get_video_alignment(config, &layout.alignment);
    valid = gst_video_info_align(&layout.info, &layout.alignment) != FALSE;
  }
  // A pool's configuration keeps the size in 32 bits.
  if (!valid || layout.info.size > layout.size) {
    return fail(errc::size_overflow, "a frame of this format is too large to allocate");
  }
  FrameKind kind{Domain::host(), host::Pages::cost(layout.bytes()), [layout] { return make_frame(layout); }};
  if (pin_in) {
    kind.memory = "pinned";
    kind.pinning = pinning_in(*pin_in, layout);
  }
  return kind;
}

}  // namespace tidepool::gst
