#pragma once

#include <vector>

#include "service/pipeline/backends/vaapi/gpu.h"

namespace tidepool::pipeline {

struct Trial {
  /// Where the frames that it starts from are.
  enum class Source { surfaces, system };

  std::uint32_t bit_depth = 8;
  std::vector<ElementSpec> chain;
  Source source = Source::surfaces;

  /// What the last element went by, if it is an encoder.
  struct Outcome {
    std::uint32_t b_frames = 0;
    std::uint32_t ref_frames = 0;
    bool low_power = false;
  };
};

/// Sends a few small frames through GPU elements. Drivers advertise modes that they then cannot start, that
/// they quietly weaken, and that crash or hang them; so this runs in a process of its own, and only once for
/// each trial.
///
/// Whatever goes wrong is `unsupported_setting`, unless a retry can help. `field` is then the name of the
/// setting at fault, if that is known. Thread-safe.
[[nodiscard]] Result<Trial::Outcome> try_out(const Gpu& gpu, const Trial& trial);

/// The trial program writes its verdict, a serialised GstStructure, to this descriptor.
inline constexpr int verdict_fd = 3;

}  // namespace tidepool::pipeline
