// A library that is preloaded in front of libva, on the emulated render node. It records what is sent to the
// driver, and with VA_DISGUISE it makes Intel's driver describe itself as another would:
//
//   mesa         Mesa's name, and its deinterlacers with the frames that they ask for.
//   meteor-lake  The low-power encoders under the ordinary entry point. Use it on `dg2`, which has no others.
//   limited      A video processor that has no tone mapping, and fails on every picture.
//
// This tests how Tidepool reacts to those answers. It shows nothing of how those GPUs really behave.

#include "tests/support/va-disguise/disguise.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>

#include <dlfcn.h>
#include <va/va.h>

namespace {

bool disguised_as(std::string_view name) {
  const char* chosen = std::getenv("VA_DISGUISE");
  return chosen != nullptr && name == chosen;
}

/// A plugin's libraries are hidden from RTLD_NEXT, so libva is asked for by name.
void* from_libva(const char* name) {
  static void* const libva = ::dlopen("libva.so.2", RTLD_NOW);
  return ::dlsym(libva, name);
}

#define REAL(function) reinterpret_cast<decltype(&function)>(from_libva(#function))

VAEntrypoint real_entry_point(VAEntrypoint shown) {
  return disguised_as("meteor-lake") && shown == VAEntrypointEncSlice ? VAEntrypointEncSliceLP : shown;
}

void record_colours(VADisplay display, const VAProcPipelineParameterBuffer& picture) {
  const VAProcColorProperties& from = picture.input_color_properties;
  const VAProcColorProperties& to = picture.output_color_properties;
  const bool same = picture.surface_color_standard == picture.output_color_standard &&
                    std::memcmp(&from, &to, sizeof from) == 0;
  va_requests()->recoloured_pictures += same ? 0 : 1;
  constexpr std::uint8_t pq = 16;
  const bool from_pq_to_bt709 = picture.surface_color_standard == VAProcColorStandardExplicit &&
                                from.transfer_characteristics == pq &&
                                picture.output_color_standard == VAProcColorStandardBT709;
  for (const VABufferID id : std::span{picture.filters, picture.num_filters}) {
    void* mapped = nullptr;
    if (!from_pq_to_bt709 || REAL(vaMapBuffer)(display, id, &mapped) != VA_STATUS_SUCCESS) {
      continue;
    }
    if (static_cast<const VAProcFilterParameterBufferBase*>(mapped)->type ==
        VAProcFilterHighDynamicRangeToneMapping) {
      const void* metadata =
          static_cast<const VAProcFilterParameterBufferHDRToneMapping*>(mapped)->data.metadata;
      va_requests()->max_light_level =
          static_cast<const VAHdrMetaDataHDR10*>(metadata)->max_content_light_level;
      ++va_requests()->tone_mapped_pictures;
    }
    REAL(vaUnmapBuffer)(display, id);
  }
}

bool may_make_image() {
  std::atomic<unsigned>& left = va_requests()->images_left;
  unsigned count = left;
  while (count > 0 && !left.compare_exchange_weak(count, count - 1)) {
  }
  return count > 0;
}

void record(VADisplay display, VABufferType type, const void* data) {
  if (type == VAEncMiscParameterBufferType) {
    const auto* parameter = static_cast<const VAEncMiscParameterBuffer*>(data);
    if (parameter->type == VAEncMiscParameterTypeQualityLevel) {
      va_requests()->quality_level = parameter->data[0];
    }
  } else if (type == VAProcFilterParameterBufferType) {
    if (static_cast<const VAProcFilterParameterBufferBase*>(data)->type == VAProcFilterDeinterlacing) {
      va_requests()->deinterlacing =
          static_cast<const VAProcFilterParameterBufferDeinterlacing*>(data)->algorithm;
    }
  } else if (type == VAProcPipelineParameterBufferType) {
    const auto& picture = *static_cast<const VAProcPipelineParameterBuffer*>(data);
    va_requests()->pictures_with_references += picture.num_forward_references > 0 ? 1 : 0;
    va_requests()->rotated_pictures += picture.rotation_state != VA_ROTATION_NONE ? 1 : 0;
    record_colours(display, picture);
    if (picture.surface_region != nullptr && picture.output_region != nullptr) {
      using Region = tidepool::test::VaRequests::Region;
      va_requests()->source_region = std::bit_cast<Region>(*picture.surface_region);
      va_requests()->output_region = std::bit_cast<Region>(*picture.output_region);
    }
  }
}

}  // namespace

tidepool::test::VaRequests* va_requests() {
  static tidepool::test::VaRequests requests;
  return &requests;
}

const char* vaQueryVendorString(VADisplay dpy) {
  return disguised_as("mesa") ? "Mesa Gallium driver 25.0.7 for AMD Radeon RX 6600 (radeonsi, navi23)"
                              : REAL(vaQueryVendorString)(dpy);
}

VAStatus vaQueryConfigEntrypoints(VADisplay dpy, VAProfile profile, VAEntrypoint* entrypoint_list,
                                  int* num_entrypoints) {
  const VAStatus status = REAL(vaQueryConfigEntrypoints)(dpy, profile, entrypoint_list, num_entrypoints);
  if (status == VA_STATUS_SUCCESS && disguised_as("meteor-lake")) {
    std::replace(entrypoint_list, entrypoint_list + *num_entrypoints, VAEntrypointEncSliceLP,
                 VAEntrypointEncSlice);
  }
  return status;
}

VAStatus vaGetConfigAttributes(VADisplay dpy, VAProfile profile, VAEntrypoint entrypoint,
                               VAConfigAttrib* attrib_list, int num_attribs) {
  return REAL(vaGetConfigAttributes)(dpy, profile, real_entry_point(entrypoint), attrib_list, num_attribs);
}

VAStatus vaCreateConfig(VADisplay dpy, VAProfile profile, VAEntrypoint entrypoint,
                        VAConfigAttrib* attrib_list, int num_attribs, VAConfigID* config_id) {
  return REAL(vaCreateConfig)(dpy, profile, real_entry_point(entrypoint), attrib_list, num_attribs,
                              config_id);
}

VAStatus vaCreateBuffer(VADisplay dpy, VAContextID context, VABufferType type, unsigned size,
                        unsigned num_elements, void* data, VABufferID* buf_id) {
  if (disguised_as("limited") && type == VAProcPipelineParameterBufferType) {
    return VA_STATUS_ERROR_UNIMPLEMENTED;
  }
  if (data != nullptr) {
    record(dpy, type, data);
  }
  return REAL(vaCreateBuffer)(dpy, context, type, size, num_elements, data, buf_id);
}

VAStatus vaDeriveImage(VADisplay dpy, VASurfaceID surface, VAImage* image) {
  return may_make_image() ? REAL(vaDeriveImage)(dpy, surface, image) : VA_STATUS_ERROR_ALLOCATION_FAILED;
}

VAStatus vaGetImage(VADisplay dpy, VASurfaceID surface, int x, int y, unsigned width, unsigned height,
                    VAImageID image) {
  return may_make_image() ? REAL(vaGetImage)(dpy, surface, x, y, width, height, image)
                          : VA_STATUS_ERROR_ALLOCATION_FAILED;
}

VAStatus vaQueryVideoProcFilters(VADisplay dpy, VAContextID context, VAProcFilterType* filters,
                                 unsigned* num_filters) {
  const VAStatus status = REAL(vaQueryVideoProcFilters)(dpy, context, filters, num_filters);
  if (status == VA_STATUS_SUCCESS && disguised_as("limited")) {
    *num_filters =
        std::remove(filters, filters + *num_filters, VAProcFilterHighDynamicRangeToneMapping) - filters;
  }
  return status;
}

VAStatus vaQueryVideoProcFilterCaps(VADisplay dpy, VAContextID context, VAProcFilterType type,
                                    void* filter_caps, unsigned* num_filter_caps) {
  if (type != VAProcFilterDeinterlacing || !disguised_as("mesa")) {
    return REAL(vaQueryVideoProcFilterCaps)(dpy, context, type, filter_caps, num_filter_caps);
  }
  *num_filter_caps = 0;
  for (const auto method :
       {VAProcDeinterlacingBob, VAProcDeinterlacingWeave, VAProcDeinterlacingMotionAdaptive}) {
    static_cast<VAProcFilterCapDeinterlacing*>(filter_caps)[(*num_filter_caps)++].type = method;
  }
  return VA_STATUS_SUCCESS;
}

VAStatus vaQueryVideoProcPipelineCaps(VADisplay dpy, VAContextID context, VABufferID* filters,
                                      unsigned num_filters, VAProcPipelineCaps* pipeline_caps) {
  const VAStatus status =
      REAL(vaQueryVideoProcPipelineCaps)(dpy, context, filters, num_filters, pipeline_caps);
  if (disguised_as("mesa") && num_filters > 0 &&
      va_requests()->deinterlacing == VAProcDeinterlacingMotionAdaptive) {
    pipeline_caps->num_forward_references = 2;
    pipeline_caps->num_backward_references = 1;
  }
  return status;
}
