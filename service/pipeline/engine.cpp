#include "service/pipeline/engine.h"

#include <algorithm>

#include "pool/backends/host/system.h"
#include "service/pipeline/fields.h"

namespace tidepool::pipeline {

gst::StreamFacts VideoRequest::stream() const {
  return {picture.width, picture.height,
          static_cast<double>(picture.frame_rate.numerator) / picture.frame_rate.denominator, 0,
          host::usable_cpus()};
}

VideoSettings VideoRequest::sized_settings() const {
  VideoSettings sized = settings;
  sized.width = picture.width;
  sized.height = picture.height;
  sized.bit_depth = picture.bit_depth;
  return sized;
}

std::string VideoDesign::factory_in(ElementSpec::Role role) const {
  const auto found = std::ranges::find(chain, role, &ElementSpec::role);
  return found == chain.end() ? "" : found->factory;
}

tl::unexpected<Error> refuse(const char* setting, const std::string& why) {
  return fail(errc::unsupported_setting, why, video_field(setting));
}

}  // namespace tidepool::pipeline
