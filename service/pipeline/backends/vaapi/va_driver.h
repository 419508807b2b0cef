#pragma once

#include <string>

#include <va/va.h>

namespace tidepool::pipeline::vaapi {

/// The ways in which VA drivers give different meanings to the same calls.
struct VaDriver {
  /// The driver's name and version, as it states them.
  std::string vendor;
  /// Mesa, which drives AMD's GPUs, reads a target usage as a field of bits.
  bool mesa = false;
  /// Every encoder is a low-power one, although it has the ordinary entry point. Intel's driver lists them so
  /// from Meteor Lake on.
  bool only_low_power = false;

  [[nodiscard]] static VaDriver of(VADisplay display);
};

[[nodiscard]] bool has_entry_point(VADisplay display, VAProfile profile, VAEntrypoint entry_point);

}  // namespace tidepool::pipeline::vaapi
