#include "gst-plugin/pool/memory/va_memory.h"

#include <optional>
#include <vector>

#define GST_USE_UNSTABLE_API
#include <gst/va/gstva.h>

#include "gst-plugin/support/introspect.h"
#include "gst-plugin/support/versions.h"
#include "pool/backends/drm/render_node.h"
#include "pool/backends/va/driver_cache.h"
#include "pool/backends/va/surface_size.h"

namespace tidepool::gst {
namespace {

Domain domain_of(GstAllocator* allocator) {
  GstVaDisplay* display = gst_va_allocator_peek_display(allocator);
  const std::string path = display == nullptr ? "" : text_property(display, "path");
  // A display that the application has wrapped has no device path.
  return path.empty() ? Domain::gpu("va", true) : drm::domain_of(path);
}

/// Returns the format that an allocator is configured for, including padding.
std::optional<GstVideoInfo> format_of(GstAllocator* allocator) {
  versions::VaDmabufFormat format{};
  // The type of the second argument depends on the headers' version.
  const auto ask = [&]<class Format>(gboolean (*get_format)(GstAllocator*, Format*, guint*)) {
    return get_format(allocator, reinterpret_cast<Format*>(&format), nullptr);
  };
  const gboolean known = GST_IS_VA_DMABUF_ALLOCATOR(allocator)
                             ? ask(gst_va_dmabuf_allocator_get_format)
                             : gst_va_allocator_get_format(allocator, &format.info, nullptr, nullptr);
  return known != FALSE ? std::optional{format.info} : std::nullopt;
}

Result<Owned<GstBuffer>> make_surface(GstBufferPool* pool) {
  const auto* base_class = static_cast<GstBufferPoolClass*>(g_type_class_peek(GST_TYPE_VA_POOL));
  GstBuffer* buffer = nullptr;
  if (base_class->alloc_buffer(pool, &buffer, nullptr) != GST_FLOW_OK) {
    return fail(errc::out_of_memory, "the VA driver refused to create a surface");
  }
  return adopt(buffer);
}

/// Keeps the driver from caching a freed surface. That is done by exporting it, so a DMABuf needs nothing.
void keep_out_of_cache(GstMemory* memory) {
  if (GST_IS_VA_ALLOCATOR(memory->allocator)) {
    va::keep_out_of_cache(gst_va_display_get_va_dpy(gst_va_allocator_peek_display(memory->allocator)),
                          gst_va_memory_get_surface(memory));
  }
}

/// Both VA allocators cache a released surface, and destroy it only when they are flushed.
void flush(GstAllocator* allocator) {
  if (GST_IS_VA_DMABUF_ALLOCATOR(allocator)) {
    gst_va_dmabuf_allocator_flush(allocator);
  } else {
    gst_va_allocator_flush(allocator);
  }
}

Result<FrameSpec> va_frames(GstBufferPool* pool, GstStructure* config) {
  GstAllocator* borrowed = nullptr;
  gst_buffer_pool_config_get_allocator(config, &borrowed, nullptr);
  const std::optional<GstVideoInfo> format = format_of(borrowed);
  if (!format) {
    return fail(errc::internal, "the pool was configured with a VA allocator that has no format");
  }
  const Domain gpu = domain_of(borrowed);
  const Bytes bytes = va_surface_bytes(GST_VIDEO_INFO_FORMAT(&*format), format->width, format->height, gpu);
  const std::shared_ptr<GstAllocator> allocator = retain(borrowed);
  return FrameSpec{.domain = gpu,
                   .bytes = bytes,
                   .make = [pool] { return make_surface(pool); },
                   .disposal = {keep_out_of_cache, [allocator] { flush(allocator.get()); }},
                   .memory = "va"};
}

}  // namespace

bool is_va_pool(GstBufferPool* pool) { return GST_IS_VA_POOL(pool); }

PoolMemory va_memory() { return {PoolMemoryType::va, GST_TYPE_VA_POOL, GST_TYPE_VA_POOL, va_frames}; }

Bytes va_surface_bytes(GstVideoFormat format, std::uint32_t width, std::uint32_t height, const Domain& gpu) {
  GstVideoInfo info;
  if (width > G_MAXINT || height > G_MAXINT ||
      gst_video_info_set_format(&info, format, width, height) == FALSE) {
    return Bytes::overflow();
  }
  std::vector<va::PlaneExtent> planes;
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); ++plane) {
    gint components[GST_VIDEO_MAX_COMPONENTS];
    gst_video_format_info_component(info.finfo, plane, components);
    planes.push_back({Bytes{static_cast<std::uint64_t>(info.stride[plane])},
                      static_cast<std::uint32_t>(GST_VIDEO_INFO_COMP_HEIGHT(&info, components[0]))});
  }
  return va::surface_bytes(planes, gpu);
}

}  // namespace tidepool::gst
