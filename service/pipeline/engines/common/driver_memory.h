#pragma once

#include "service/pipeline/engines/common/gpu.h"

// What Intel's iHD driver and oneVPL runtime allocate on a GPU besides the pooled surfaces. Counts and sizes
// of the large objects follow their sources; the rest is fitted to what `tests/bench/plans` measures. For
// other drivers these are estimates.
namespace tidepool::pipeline {

/// The driver and the runtime, loaded, in host memory.
inline constexpr Bytes driver_host_bytes = mib(64);
/// The kernels of the GPU-assisted copy.
inline constexpr Bytes uploader_bytes = mib(24);

[[nodiscard]] Bytes decoder_bytes(const Gpu& gpu, const VideoTrack& source, bool runs_ahead);
[[nodiscard]] Bytes converter_bytes(const VideoTrack& source);
[[nodiscard]] Bytes deinterlacer_bytes(Bytes surface);

/// The large objects that whoever drives an encoder allocates for it.
struct EncoderBuffers {
  std::uint32_t reconstructed = 0;
  std::uint32_t coded = 0;
  Bytes coded_bytes;
  /// Pictures for which the driver keeps scaled copies and motion data.
  std::uint32_t tracked = 0;
};

/// `video` has every choice filled in.
[[nodiscard]] EncoderBuffers va_buffers(const Gpu& gpu, const Picture& picture, const VideoSettings& video);
[[nodiscard]] EncoderBuffers vpl_buffers(const Gpu& gpu, const Picture& picture, const VideoSettings& video,
                                         std::uint32_t runtime_depth);

[[nodiscard]] std::vector<Overhead> encoder_overheads(const Gpu& gpu, const std::string& stage,
                                                      const Picture& picture, const VideoSettings& video,
                                                      const EncoderBuffers& buffers);

}  // namespace tidepool::pipeline
