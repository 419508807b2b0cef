#include "service/pipeline/backends/vaapi/va_driver.h"

#include <algorithm>
#include <string_view>
#include <vector>

namespace tidepool::pipeline::vaapi {

VaDriver VaDriver::of(VADisplay display) {
  const char* text = vaQueryVendorString(display);
  const std::string_view vendor = text == nullptr ? "" : text;
  // Intel's oldest GPUs have no low-power entry point either, since they have no such encoder. Unlike Meteor
  // Lake, they cannot decode AV1.
  return {.vendor = std::string{vendor},
          .mesa = vendor.starts_with("Mesa"),
          .only_low_power = vendor.starts_with("Intel iHD") &&
                            !has_entry_point(display, VAProfileH264High, VAEntrypointEncSliceLP) &&
                            has_entry_point(display, VAProfileAV1Profile0, VAEntrypointVLD)};
}

bool has_entry_point(VADisplay display, VAProfile profile, VAEntrypoint entry_point) {
  std::vector<VAEntrypoint> all(std::max(vaMaxNumEntrypoints(display), 0));
  int count = 0;
  return vaQueryConfigEntrypoints(display, profile, all.data(), &count) == VA_STATUS_SUCCESS &&
         std::count(all.begin(), all.begin() + count, entry_point) > 0;
}

}  // namespace tidepool::pipeline::vaapi
