#include "gst-plugin/lib/memory/host.h"

#include <gst/video/video.h>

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

Result<Owned<GstBuffer>> make_frame(Layout layout) {
  auto pages = host::Pages::allocate(layout.bytes());
  if (!pages) {
    return fail(std::move(pages.error()));
  }
  auto buffer = adopt(gst_buffer_new());
  auto* owner = new host::Pages{std::move(*pages)};
  gst_buffer_append_memory(
      buffer.get(), gst_memory_new_wrapped(GstMemoryFlags{}, owner->data(), layout.bytes().count(),
                                           layout.params.prefix, layout.size, owner,
                                           [](gpointer data) { delete static_cast<host::Pages*>(data); }));
  if (layout.with_meta) {
    GstVideoInfo& info = layout.info;
    GstVideoMeta* meta = gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                                        GST_VIDEO_INFO_FORMAT(&info), info.width, info.height,
                                                        info.finfo->n_planes, info.offset, info.stride);
    meta->alignment = layout.alignment;
  }
  return buffer;
}

}  // namespace

Result<Owned<GstBuffer>> host_frame(Bytes size) {
  return make_frame({.size = static_cast<guint>(size.count())});
}

Result<FrameKind> host_frames(GstStructure* config) {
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
  return FrameKind{
      Domain::host(), host::Pages::cost(layout.bytes()), [layout] { return make_frame(layout); }, {}};
}

}  // namespace tidepool::gst
