#pragma once

#include "service/pipeline/backends/vaapi/gpu.h"

// What Intel's iHD driver and oneVPL runtime allocate on a GPU besides the pooled surfaces. Counts and sizes
// of the large objects follow their sources; the rest is fitted to measurements, which `tests/bench/plans`
// checks. For other drivers these are estimates.
namespace tidepool::pipeline {

/// The driver and the runtime, loaded, in host memory.
inline constexpr Bytes driver_host_bytes = mib(64);
/// The kernels of the GPU-assisted copy.
inline constexpr Bytes uploader_bytes = mib(36);

/// Fills in the design's `driver`, and its margins, which are wider for a driver that has not been modelled.
void describe_driver(const Gpu& gpu, VideoDesign& design);

/// `ahead` is how many frames the decoder can be ahead of the GPU.
[[nodiscard]] Bytes decoder_bytes(const Gpu& gpu, const VideoTrack& source, std::uint64_t ahead);
[[nodiscard]] Bytes converter_bytes(const VideoTrack& source);
[[nodiscard]] Bytes deinterlacer_bytes(Bytes surface);

/// The large objects that whoever drives an encoder allocates for it.
struct EncoderBuffers {
  std::uint32_t reconstructed = 0;
  std::uint32_t coded = 0;
  Bytes coded_bytes;
  Bytes lookahead_bytes;
};

/// The settings have every choice filled in. `delayed` is how many frames, besides its references, the
/// encoder has coded and not yet put out.
[[nodiscard]] EncoderBuffers va_buffers(const Picture& picture, const VideoSettings& video,
                                        std::uint32_t delayed);

[[nodiscard]] std::vector<Holding> encoder_overheads(const Gpu& gpu, const std::string& stage,
                                                     const Picture& picture, const VideoSettings& video,
                                                     const EncoderBuffers& buffers);

}  // namespace tidepool::pipeline
