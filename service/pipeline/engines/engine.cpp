#include "service/pipeline/engines/engine.h"

#include <algorithm>

namespace tidepool::pipeline {

VideoSettings Rendering::sized_settings() const {
  VideoSettings sized = settings;
  sized.width = picture.width;
  sized.height = picture.height;
  sized.bit_depth = picture.bit_depth;
  return sized;
}

std::string factory_in(const std::vector<ElementSpec>& chain, ElementSpec::Role role) {
  const auto found = std::ranges::find(chain, role, &ElementSpec::role);
  return found == chain.end() ? "" : found->factory;
}

tl::unexpected<Error> refuse(const char* setting, const std::string& why) {
  return fail(errc::unsupported_setting, why, video_field(setting));
}

}  // namespace tidepool::pipeline
