#include "gst-plugin/pool/memory/host.h"

#include "pool/backends/host/pages.h"

namespace tidepool::gst {
namespace {

Result<Owned<GstBuffer>> make_frame(const HostLayout& layout) {
  return host::Pages::allocate(layout.bytes()).map([&](host::Pages pages) {
    std::byte* data = pages.data();
    return layout.wrap(data, std::make_shared<host::Pages>(std::move(pages)));
  });
}

}  // namespace

Result<HostLayout> HostLayout::of(GstStructure* config) {
  HostLayout layout;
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
  // A pool's configuration stores the size in 32 bits, so a larger frame shows up as a truncated size.
  if (!valid || layout.info.size > layout.size) {
    return fail(errc::size_overflow, "a frame of this format is too large to allocate");
  }
  return layout;
}

Owned<GstBuffer> HostLayout::wrap(std::byte* data, std::shared_ptr<void> owner) const {
  using Owner = std::shared_ptr<void>;
  auto buffer = adopt(gst_buffer_new());
  gst_buffer_append_memory(
      buffer.get(), gst_memory_new_wrapped(GstMemoryFlags{}, data, bytes().count(), params.prefix, size,
                                           new Owner{std::move(owner)},
                                           [](gpointer held) { delete static_cast<Owner*>(held); }));
  if (with_meta) {
    GstVideoInfo planes = info;  // Copied because GStreamer 1.22 takes non-const arrays.
    GstVideoMeta* meta = gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE,
                                                        GST_VIDEO_INFO_FORMAT(&info), info.width, info.height,
                                                        info.finfo->n_planes, planes.offset, planes.stride);
    meta->alignment = alignment;
  }
  return buffer;
}

Result<Owned<GstBuffer>> host_frame(Bytes size) {
  return make_frame({.size = static_cast<guint>(size.count())});
}

FrameSpec host_frames(const HostLayout& layout) {
  return {Domain::host(), host::Pages::cost(layout.bytes()), [layout] { return make_frame(layout); }};
}

PoolMemory host_memory() {
  return {
      PoolMemoryType::host, GST_TYPE_VIDEO_BUFFER_POOL, GST_TYPE_VIDEO_BUFFER_POOL,
      [](GstBufferPool* /*pool*/, GstStructure* config) { return HostLayout::of(config).map(host_frames); }};
}

}  // namespace tidepool::gst
