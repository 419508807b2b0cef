#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "tests/support/render-node/gpu_profile.h"

namespace render_node {

/// The RENDER_NODE_* variables that shape the device. README.md describes them.
struct Settings {
  GpuProfile gpu;
  std::chrono::microseconds batch_time{0};
  std::optional<uint64_t> limit_bytes;
  std::string report_path;  ///< Empty for no report.
  bool has_fdinfo = true;

  /// Aborts with a message if a value is malformed: a test must not pass on a device it did not ask for.
  static Settings from_environment();
};

}  // namespace render_node
