#pragma once

#include "service/pipeline/backends/vaapi/gpu.h"

// What Intel's iHD driver and oneVPL runtime allocate on a GPU besides the pooled surfaces. The counts and
// sizes of the large objects follow their source code. The rest is fitted to measurements, which
// `tests/bench/plans` checks. For other drivers these figures are estimates.

namespace tidepool::pipeline::vaapi {

/// The kernels of the GPU-assisted upload.
inline constexpr Bytes uploader_bytes = mib(36);

/// A chain with no stages yet. It has the GPU's name, the driver's host memory, and the margins, which are
/// wider for a driver that has not been modelled.
[[nodiscard]] VideoChain empty_chain_on(const VaGpu& gpu);

/// `ahead` is how many frames the decoder can submit before the GPU has finished the first.
[[nodiscard]] Bytes decoder_bytes(const VaGpu& gpu, const VideoTrack& source, std::uint64_t ahead);
[[nodiscard]] Bytes postproc_bytes(const VideoTrack& source);
[[nodiscard]] Bytes deinterlacer_bytes(Bytes surface);
/// What the driver's tone mapping adds to `postproc_bytes`.
[[nodiscard]] Bytes tone_mapping_bytes(const VaGpu& gpu, const FrameFormat& format);
/// The copies through which the CPU reads the surfaces of a pool of `count`, one at a time.
[[nodiscard]] std::vector<StageOverhead> download_overheads(const PooledFrames& surfaces,
                                                            std::uint32_t count);

/// The large objects that the element or the oneVPL runtime allocates for an encoder.
struct EncoderBuffers {
  std::uint32_t reconstructed = 0;
  std::uint32_t coded = 0;
  /// The size of one coded buffer.
  Bytes coded_bytes;
  Bytes lookahead_bytes;
  /// The driver's own state, for a codec that the model of H.264 and HEVC does not cover.
  std::optional<Bytes> driver_state;
};

/// `config` must have the encoder's defaults filled in.
[[nodiscard]] std::vector<StageOverhead> encoder_overheads(const VaGpu& gpu, const std::string& stage,
                                                           const EncoderConfig& config,
                                                           const EncoderBuffers& buffers);

}  // namespace tidepool::pipeline::vaapi
