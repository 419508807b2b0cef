#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "build_features.h"
#include "service/pipeline/backends/gpu_backend.h"
#include "service/pipeline/backends/hdr10.h"
#include "service/pipeline/backends/vaapi/gpu.h"

// The providers of the va and vpl engines.

namespace tidepool::pipeline::vaapi {

/// GStreamer's va decoders. The GPU must outlive the provider.
[[nodiscard]] std::unique_ptr<DecoderProvider> decoder_on(const VaGpu& gpu);

/// Deinterlaces, crops, scales and rotates with the GPU's video processor, which also tone-maps if a job asks
/// for that. The GPU and the source must outlive the provider, which is not thread-safe.
[[nodiscard]] std::unique_ptr<FilterProvider> filters_on(const VaGpu& gpu, const VideoTrack& source);

/// Makes a `vapostproc` crop its input, and keep the aspect ratio with borders where it would stretch it. An
/// element in passthrough crops nothing.
void set_geometry(GstElement* postproc, const CropFilter& filter, const ScaleFilter& scale);

/// Why the GPU's driver cannot tone-map HDR10, or an empty string if it can.
[[nodiscard]] std::string tone_mapping_obstacle(const VaGpu& gpu);
/// Makes a `vapostproc` tone-map, and take HDR's metadata out of its output's caps. The element must never be
/// in passthrough. It posts an error if the stream turns into HDR that the driver has no curve for.
void enable_tone_mapping(GstElement* postproc, const Hdr10Metadata& metadata);

/// A way to deinterlace that keeps the detail of both fields wherever the picture stands still.
struct DeinterlacingMethod {
  /// The value of `vadeinterlace`'s property `method`.
  std::string name;
  /// How many earlier frames it compares each frame with.
  std::uint32_t references = 0;
};

/// The best such method that the driver offers, and that GStreamer can run without losing a frame. Without
/// one, the element is left at its default, bob, which makes each frame from a single field.
///
/// The call briefly creates a video processing context on the GPU.
[[nodiscard]] std::optional<DeinterlacingMethod> best_deinterlacing(const gst::VaDisplay& display,
                                                                    const std::string& factory);

/// Whether any filter after the deinterlacer changes the source's pictures.
[[nodiscard]] bool needs_postproc(const VideoTrack& source, std::span<const VideoFilter> filters);

/// An encoder that is fed with VA surfaces.
struct SurfaceEncoder {
  EncoderStage stage;
  /// Set if the encoder can upload frames from host memory with the GPU's help. It is a plain form of the
  /// element, with which to probe that.
  std::optional<ElementSpec> uploader;
  /// The encoder allocates its reconstruction surfaces one by one as frames arrive, whatever its async depth.
  bool allocates_on_demand = false;
};

/// Each of these fills in its defaults, and refuses any setting that the GPU cannot honour.
using SurfaceEncoderFunction = Result<SurfaceEncoder> (*)(const VaGpu& gpu, EncoderConfig config);

/// GStreamer's va encoders, which have no lookahead.
[[nodiscard]] Result<SurfaceEncoder> plan_va_encoder(const VaGpu& gpu, EncoderConfig config);
/// Tidepool's oneVPL encoders, for Intel GPUs. They take any async depth, and a lookahead if the GPU has one.
[[nodiscard]] Result<SurfaceEncoder> plan_vpl_encoder(const VaGpu& gpu, EncoderConfig config);

/// Provides one of those encoders, for frames in surfaces or in host memory. The GPU must outlive it.
class GpuEncoder final : public EncoderProvider {
 public:
  GpuEncoder(const VaGpu& gpu, SurfaceEncoderFunction plan_encoder)
      : gpu_(gpu), plan_encoder_(plan_encoder) {}

  [[nodiscard]] bool takes(FrameMemory /*memory*/) const override { return true; }
  [[nodiscard]] Result<EncoderStage> plan(const BranchRequest& branch, EncoderConfig config,
                                          FrameMemory input) const override;

 private:
  const VaGpu& gpu_;
  SurfaceEncoderFunction plan_encoder_;
};

/// Refuses the settings that no GPU's encoder has.
[[nodiscard]] Result<> check_gpu_settings(const EncoderConfig& config);
/// A speed on Intel's scale, from 7, the fastest, to 1.
[[nodiscard]] std::uint32_t target_usage(Speed speed);
/// With a ceiling on a quality, a GPU's rate control also needs an average to aim for. It is a little below
/// the ceiling, since drivers take equal rates as a constant bitrate.
inline constexpr std::uint32_t average_percentage = 90;
[[nodiscard]] inline std::uint32_t average_under(std::uint32_t max_kbps) {
  return std::max(max_kbps * average_percentage / 100, 1U);
}
/// Whether the encoder takes further frames before the GPU has finished the earlier ones.
[[nodiscard]] inline bool runs_ahead(const EncoderConfig& config) {
  return config.async_depth > 1U || config.lookahead > 0U;
}

/// Adds the pad probes that work around the va encoders' faults. `config` must have the encoder's defaults
/// filled in.
void add_va_encoder_workarounds(GstElement* encoder, const EncoderConfig& config);

/// Flags the keyframes of an H.264 or HEVC encoder, which GStreamer 1.22's vah265enc fails to do, and writes
/// the caps' colour description into each. Players read the colour from the stream, not the container. The va
/// encoders write none there, and no GPU encoder writes HDR10's metadata.
void label_keyframes(GstElement* encoder, Codec codec);

/// The engines on a VA driver share their decoders and filters, and differ only in the encoder.
struct VaapiEngine {
  Engine engine;
  SurfaceEncoderFunction plan_encoder;
};

/// The engine that supports the fewest settings comes first.
inline constexpr std::array engines{
    VaapiEngine{Engine::va, plan_va_encoder},
#if TIDEPOOL_HAS_VPL
    VaapiEngine{Engine::vpl, plan_vpl_encoder},
#endif
};

/// One device for each render node, with what each engine can do on it.
[[nodiscard]] Result<std::vector<Device>> devices();

}  // namespace tidepool::pipeline::vaapi
