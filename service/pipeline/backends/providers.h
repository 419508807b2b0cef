#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "service/pipeline/backends/filters/filter_list.h"
#include "service/pipeline/backends/frames.h"

namespace tidepool::pipeline {

// A provider plans one part of a video chain: it returns the elements, and declares the frames that they take
// or give and what they cost. It adds no pool, queue or tee, and knows nothing of the other providers.
// chain_builder.h joins the parts.

/// One rendition of a request, with all the filters that it needs.
struct BranchRequest {
  const VideoRequest& video;
  const Rendition& rendition;
  std::vector<VideoFilter> filters;
};

/// The settings of one encoder, on any engine. The encoder's provider fills in its own defaults, and what is
/// still empty after that does not apply to the encoder. The element's properties, its memory model and the
/// job's `effective` all derive from this one value.
struct EncoderConfig : VideoSettings {
  Picture picture;
  /// Whether the encoder may add keyframes at scene cuts.
  bool scene_cut = true;

  /// Fills in the defaults that all encoders share.
  [[nodiscard]] static EncoderConfig of(const Rendition& rendition) {
    constexpr std::uint32_t default_keyframe_interval = 250;
    EncoderConfig config{rendition.settings, rendition.picture, !rendition.segmented};
    config.width = rendition.picture.width;
    config.height = rendition.picture.height;
    config.resolution.reset();
    config.bit_depth = rendition.picture.bit_depth;
    config.speed = config.speed.value_or(Speed::medium);
    config.keyframe_interval = config.keyframe_interval.value_or(default_keyframe_interval);
    if (config.bitrate_kbps) {
      config.rate_control = config.rate_control.value_or(RateControl::vbr);
    }
    return config;
  }
};

/// An `unsupported_setting` error that names a video setting as its field.
[[nodiscard]] inline tl::unexpected<Error> refuse(const std::string& setting, const std::string& why) {
  return fail(errc::unsupported_setting, why, video_field(setting));
}

struct EncoderStage {
  ElementSpec element;
  /// With the encoder's own defaults filled in.
  EncoderConfig config;
  /// The frames that the last filter must write.
  PooledFrames input;
  /// How many of those frames the encoder keeps.
  std::vector<Need> holds;
  std::vector<StageOverhead> overheads;
  /// Overheads that a plan lists after those of all branches, so that a GPU codec's terms stay together.
  std::vector<StageOverhead> trailing_overheads;
  /// See the members of the same names in `VideoChain`.
  std::uint32_t warm_up_frames = 0;
  bool copies_slowly = false;
  /// The least margin that the encoder needs on a measurement of host memory.
  double measured_host_margin = 1;
  /// The path of the library between the element and the driver, if there is one.
  std::string runtime;
};

class EncoderProvider {
 public:
  virtual ~EncoderProvider() = default;

  [[nodiscard]] virtual bool takes(FrameMemory memory) const = 0;
  /// Refuses any setting that the encoder cannot honour. `input` is a memory type that it takes.
  [[nodiscard]] virtual Result<EncoderStage> plan(const BranchRequest& branch, EncoderConfig config,
                                                  FrameMemory input) const = 0;
};

struct FilterStage {
  std::vector<ElementSpec> elements;
  /// Empty if the stage passes its input through, until the stream changes midway.
  std::optional<PooledFrames> output;
  /// How many of its input frames the stage keeps.
  std::vector<Need> holds;
  std::vector<StageOverhead> overheads;
};

/// The point at which a branch's frames leave the GPU. The CPU applies the filters that remain.
struct FrameDownload {
  /// The first of the branch's own filters, which the GPU applies. Without any, it only resizes the frames.
  std::vector<VideoFilter> filters;
  /// What the CPU reads.
  FrameFormat format;
  /// How many frames may wait for the CPU, on a thread of its own. With none, it reads each one at once.
  std::uint32_t queued = 0;

  /// The most frames in the pool: the queue's, one that the GPU writes and one that the CPU reads.
  [[nodiscard]] std::uint32_t most_frames() const { return queued > 0 ? queued + 2 : 1; }
};

class FilterProvider {
 public:
  virtual ~FilterProvider() = default;

  /// The memory type that the filters take and give.
  [[nodiscard]] virtual FrameMemory memory() const = 0;
  /// Why the provider cannot apply a filter, or an empty string if it can.
  [[nodiscard]] virtual std::string obstacle(const VideoFilter& filter) const = 0;
  /// The same for a `ToneMapFilter` of HDR10 with the setting `driver_tone_mapping`.
  [[nodiscard]] virtual std::string driver_tone_mapping_obstacle() const {
    return "only the va and vpl engines use a GPU's driver for that";
  }
  /// The stages that apply `filters` in order; one stage may apply several. If an encoder follows, the last
  /// stage gives exactly `encoder_input`.
  [[nodiscard]] virtual std::vector<FilterStage> plan(
      std::span<const VideoFilter> filters, const PooledFrames& input,
      const std::optional<PooledFrames>& encoder_input) const = 0;
  /// Why the CPU should not read every frame of a video in this format, or an empty string if it may.
  [[nodiscard]] virtual std::string download_obstacle(const FrameFormat& /*format*/) const { return {}; }
  /// The stages that apply a download's filters and let the CPU read the result. Host memory needs none.
  [[nodiscard]] virtual std::vector<FilterStage> plan_download(const FrameDownload& /*download*/) const {
    return {};
  }
};

struct DecoderStage {
  ElementSpec element;
  PooledFrames output;
  /// How many of its output frames the decoder keeps.
  std::vector<Need> holds;
  std::vector<StageOverhead> overheads;
  /// See `EncoderStage::trailing_overheads`.
  std::vector<StageOverhead> trailing_overheads;
  /// See `VideoChain::decoder_may_scale`.
  bool may_scale = false;
};

class DecoderProvider {
 public:
  virtual ~DecoderProvider() = default;

  /// The memory type that the decoder gives.
  [[nodiscard]] virtual FrameMemory memory() const = 0;
  /// Why the provider cannot decode a stream, or an empty string if it can.
  [[nodiscard]] virtual std::string obstacle(const VideoTrack& source) const = 0;
  /// `encoders` tell how far the decoder can run ahead. This is called only once every encoder has accepted
  /// its settings, so it is the place for costly questions to a driver.
  [[nodiscard]] virtual Result<DecoderStage> plan(const VideoRequest& request,
                                                  std::span<const EncoderStage> encoders) const = 0;
};

}  // namespace tidepool::pipeline
