#pragma once

#include <array>

#include <glib-object.h>

namespace tidepool::codecs {

/// With `automatic`, the encoder takes the profile that its other settings need. `baseline` is Constrained
/// Baseline.
enum class H264Profile { automatic, baseline, main, high };

/// The `profile` property of an H.264 encoder. The lean and the oneVPL encoders are in different plugins, so
/// each names an enumeration of its own.
[[nodiscard]] inline GParamSpec* h264_profile_property(const char* type_name, GParamFlags flags) {
  static constexpr std::array<GEnumValue, 5> values{{{0, "What the other settings need", "auto"},
                                                     {1, "Constrained Baseline", "baseline"},
                                                     {2, "Main", "main"},
                                                     {3, "High", "high"},
                                                     {}}};
  return g_param_spec_enum("profile", nullptr, "The H.264 profile",
                           g_enum_register_static(type_name, values.data()), 0, flags);
}

}  // namespace tidepool::codecs
