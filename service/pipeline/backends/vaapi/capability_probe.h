#pragma once

#include <string_view>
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
/// silently weakened, or crash or hang the driver. So each probe runs in a process of its own. A pass, and
/// a refusal that cannot be a passing fault, are kept with the machine's measurements. The settings are part
/// of the key, so a caller should replace those that cannot change the outcome with fixed ones.
///
/// Any failure that a retry cannot help is `unsupported_setting`. Its `field` is the name of the setting at
/// fault, if that is known. Thread-safe.
[[nodiscard]] Result<ProbedEncoder> run_probe(const VaGpu& gpu, const CapabilityProbe& probe);

/// A bitrate that suits a probe's small frames.
inline constexpr std::uint32_t probe_kbps = 500;

/// The keyframe interval with which to probe. An interval lowers the B-frames and references only if a GOP
/// has no room for them, so all longer ones share a probe.
[[nodiscard]] std::uint32_t probe_keyframe_interval(std::uint32_t interval, std::uint32_t b_frames,
                                                    std::uint32_t ref_frames);
/// The quantiser with which to probe, on a scale that ends at `highest`. Drivers treat only the ends of the
/// scale specially, so all other values share a probe.
[[nodiscard]] std::uint32_t probe_quantiser(std::uint32_t quantiser, std::uint32_t highest);

/// The probe's process writes its result to this descriptor: a line with a serialised GstStructure, and a
/// line for each library that it has loaded.
inline constexpr int probe_result_fd = 3;
/// With this first argument, the process fails with `out_of_memory` unless the GPU has room for any probe
/// both before and after this one.
inline constexpr std::string_view probe_room_option = "--check-room";

}  // namespace tidepool::pipeline::vaapi
