#pragma once

#include <vector>

#include "service/pipeline/backends/vaapi/gpu.h"

namespace tidepool::pipeline::vaapi {

struct CapabilityProbe {
  std::uint32_t bit_depth = 8;
  std::vector<ElementSpec> chain;
  /// Where the frames are that the first element is given.
  FrameMemory input = FrameMemory::device;
};

/// The settings that the last element of a probe really used, if it is an encoder.
struct ProbedEncoder {
  std::uint32_t b_frames = 0;
  std::uint32_t ref_frames = 0;
  bool low_power = false;
};

/// Sends a few small frames through GPU elements. Drivers advertise modes that then fail to start, are
/// silently weakened, or crash or hang the driver. So each probe runs in a process of its own, and its result
/// is cached.
///
/// Any failure that a retry cannot help is `unsupported_setting`. Its `field` is the name of the setting at
/// fault, if that is known. Thread-safe.
[[nodiscard]] Result<ProbedEncoder> run_probe(const VaGpu& gpu, const CapabilityProbe& probe);

/// The probe's process writes its result, a serialised GstStructure, to this descriptor.
inline constexpr int probe_result_fd = 3;

}  // namespace tidepool::pipeline::vaapi
