#include <fmt/format.h>

#define GST_USE_UNSTABLE_API
#include <gst/va/gstva.h>

#include "gst-plugin/pool/memory/va_memory.h"
#include "gst-plugin/support/introspect.h"

namespace tidepool::gst {
namespace {

GstVaDisplay* as_display(const std::shared_ptr<GstObject>& object) { return GST_VA_DISPLAY(object.get()); }

Owned<GstVaDisplay> from_context(GstElement* element, const std::string& path) {
  const auto context = adopt(gst_element_get_context(element, GST_VA_DISPLAY_HANDLE_CONTEXT_TYPE_STR));
  GstVaDisplay* display = nullptr;
  if (context) {
    gst_context_get_va_display(context.get(), G_OBJECT_TYPE_NAME(element), path.c_str(), &display);
  }
  return adopt(display);
}

}  // namespace

Result<VaDisplay> VaDisplay::open(const std::string& path) {
  GstVaDisplay* display = gst_va_display_drm_new_from_path(path.c_str());
  if (display == nullptr) {
    return fail(errc::engine_unavailable, fmt::format("{} cannot be opened, or has no VA driver", path));
  }
  return VaDisplay{adopt(GST_OBJECT(display)), path};
}

Result<VaDisplay> VaDisplay::share(GstElement* element, const std::string& path) {
  if (!from_context(element, path)) {
    gst_va_context_query(element, GST_VA_DISPLAY_HANDLE_CONTEXT_TYPE_STR);
  }
  if (auto shared = from_context(element, path)) {
    return VaDisplay{adopt(GST_OBJECT(shared.release())), path};
  }
  return open(path).map([&](VaDisplay display) {
    gst_va_element_propagate_display_context(element, as_display(display.object_));
    return display;
  });
}

void* VaDisplay::native() const { return gst_va_display_get_va_dpy(as_display(object_)); }

bool VaDisplay::owns(GstBuffer* buffer) const {
  return gst_va_buffer_peek_display(buffer) == as_display(object_) &&
         gst_va_buffer_get_surface(buffer) != VA_INVALID_ID;
}

bool VaDisplay::answer_context_query(GstElement* element, GstQuery* query) const {
  return gst_va_handle_context_query(element, query, as_display(object_)) != FALSE;
}

unsigned va_surface_of(GstBuffer* buffer) { return gst_va_buffer_get_surface(buffer); }

void wait_for_surface(GstBuffer* buffer) {
  if (GstVaDisplay* display = gst_va_buffer_peek_display(buffer)) {
    // The status is ignored, because the decoder reports its own failures.
    vaSyncSurface(gst_va_display_get_va_dpy(display), gst_va_buffer_get_surface(buffer));
  }
}

Result<VaSurfaces> VaSurfaces::create(const VaDisplay& display, const GstVideoInfo& format) {
  GArray* formats = g_array_new(FALSE, FALSE, sizeof(GstVideoFormat));
  g_array_append_vals(formats, &format.finfo->format, 1);
  // The allocator takes ownership of the array.
  const auto allocator = adopt(gst_va_allocator_new(as_display(display.object_), formats));
  const auto caps = adopt(gst_video_info_to_caps(&format));
  auto pool = adopt(gst_va_pool_new());
  auto config = adopt(gst_buffer_pool_get_config(pool.get()));
  gst_buffer_pool_config_set_params(config.get(), caps.get(), static_cast<guint>(format.size), 0, 0);
  gst_buffer_pool_config_set_allocator(config.get(), allocator.get(), nullptr);
  gst_buffer_pool_config_add_option(config.get(), GST_BUFFER_POOL_OPTION_VIDEO_META);
  gst_buffer_pool_config_set_va_allocation_params(config.get(), VA_SURFACE_ATTRIB_USAGE_HINT_ENCODER,
                                                  GST_VA_FEATURE_AUTO);
  if (gst_buffer_pool_set_config(pool.get(), config.release()) == FALSE ||
      gst_buffer_pool_set_active(pool.get(), TRUE) == FALSE) {
    return fail(errc::out_of_memory, fmt::format("the VA driver cannot create {}x{} {} surfaces",
                                                 format.width, format.height, GST_VIDEO_INFO_NAME(&format)));
  }
  return VaSurfaces{std::move(pool)};
}

Result<Owned<GstBuffer>> VaSurfaces::take() {
  GstBuffer* buffer = nullptr;
  if (gst_buffer_pool_acquire_buffer(pool_.get(), &buffer, nullptr) != GST_FLOW_OK) {
    return fail(errc::out_of_memory, "the VA driver refused to create a surface");
  }
  return adopt(buffer);
}

}  // namespace tidepool::gst
