#include <algorithm>
#include <array>
#include <utility>

#include <va/va.h>

#include "gst-plugin/support/versions.h"
#include "pool/backends/va/object.h"
#include "service/pipeline/backends/vaapi/vaapi.h"

namespace tidepool::pipeline::vaapi {
namespace {

/// The best method comes first.
constexpr std::array temporal_methods{std::pair{VAProcDeinterlacingMotionCompensated, "compensated"},
                                      std::pair{VAProcDeinterlacingMotionAdaptive, "adaptive"}};

bool offers_method(VADisplay display, VAContextID processor, VAProcDeinterlacingType method) {
  std::array<VAProcFilterCapDeinterlacing, VAProcDeinterlacingCount> offered{};
  unsigned count = offered.size();
  return vaQueryVideoProcFilterCaps(display, processor, VAProcFilterDeinterlacing, offered.data(), &count) ==
             VA_STATUS_SUCCESS &&
         std::ranges::count(offered, method, &VAProcFilterCapDeinterlacing::type) > 0;
}

/// How many earlier frames a method needs. Empty if it needs later frames too.
std::optional<std::uint32_t> earlier_frames_for(VADisplay display, VAContextID processor,
                                                VAProcDeinterlacingType method) {
  VAProcFilterParameterBufferDeinterlacing parameters{};
  parameters.type = VAProcFilterDeinterlacing;
  parameters.algorithm = method;
  VABufferID id = VA_INVALID_ID;
  if (vaCreateBuffer(display, processor, VAProcFilterParameterBufferType, sizeof parameters, 1, &parameters,
                     &id) != VA_STATUS_SUCCESS) {
    return std::nullopt;
  }
  const va::Object<vaDestroyBuffer> filter{display, id};
  VAProcPipelineCaps needs{};
  if (vaQueryVideoProcPipelineCaps(display, processor, &id, 1, &needs) != VA_STATUS_SUCCESS ||
      needs.num_backward_references > 0) {
    return std::nullopt;
  }
  return needs.num_forward_references;
}

}  // namespace

std::optional<DeinterlacingMethod> best_deinterlacing(const gst::VaDisplay& display,
                                                      const std::string& factory) {
  const auto installed = gst::adopt(gst_element_factory_find(factory.c_str()));
  if (!installed || !gst::versions::va_deinterlacer_keeps_first_frames(installed.get())) {
    return std::nullopt;
  }
  VADisplay native = display.native();
  VAGenericID id = VA_INVALID_ID;
  if (vaCreateConfig(native, VAProfileNone, VAEntrypointVideoProc, nullptr, 0, &id) != VA_STATUS_SUCCESS) {
    return std::nullopt;
  }
  const va::Object<vaDestroyConfig> config{native, id};
  if (vaCreateContext(native, config.id(), 0, 0, 0, nullptr, 0, &id) != VA_STATUS_SUCCESS) {
    return std::nullopt;
  }
  const va::Object<vaDestroyContext> processor{native, id};

  for (const auto& [method, name] : temporal_methods) {
    // The element never passes on a later frame, and without one Mesa weaves the fields together. Intel's
    // driver 23.1 asks for no earlier frame, so it is given none, and works from one field as bob does.
    const auto references = offers_method(native, processor.id(), method)
                                ? earlier_frames_for(native, processor.id(), method)
                                : std::nullopt;
    // On a machine with several GPUs, the property takes only the methods of one of them.
    if (references > 0U && make_element(ElementSpec{factory}.set("method", name))) {
      return DeinterlacingMethod{name, *references};
    }
  }
  return std::nullopt;
}

}  // namespace tidepool::pipeline::vaapi
