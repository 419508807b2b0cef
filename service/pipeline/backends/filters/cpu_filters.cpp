#include "service/pipeline/backends/filters/cpu_filters.h"

#include <utility>

#include <fmt/format.h>

#include "gst-plugin/support/filter_memory.h"
#include "gst-plugin/support/sprites.h"

namespace tidepool::pipeline {
namespace {

StageOverhead libavfilter_overhead() {
  return {Domain::host(), "libavfilter", reason::process, codecs::filter_library_bytes};
}

/// Turns filters into stages. One `leanconvert` crops, scales and converts in a single pass, so cropping and
/// scaling stay pending until a later filter or the encoder needs their result.
class CpuStageList {
 public:
  explicit CpuStageList(const FrameFormat& input) : format_(input) {}

  void add(const DeinterlaceFilter& filter) {
    constexpr const char* factory = "leandeinterlace";
    // The deinterlacer needs planar frames, which a GPU's decoder does not give.
    if (const GstVideoFormatInfo* pixels = gst_video_format_get_info(format_.pixels); pixels->n_planes == 2) {
      stages_.push_back({{{"leanconvert"}}});
      if (filter.interlaced) {
        format_.pixels = planar_format(pixels->depth[0]);
        stages_.back().output = PooledFrames::on_host(format_);
      }
    }
    if (!filter.interlaced) {
      stages_.push_back({{{factory}}});
      return;
    }
    const std::uint32_t own = codecs::deinterlacer_own_frames;
    stages_.push_back(
        {.elements = {{factory}},
         .output = PooledFrames::on_host(format_),
         .holds = {{factory, reason::references, codecs::deinterlacer_held_frames}},
         .overheads = {{Domain::host(), factory, reason::codec, format_.padded_host_bytes() * own, own},
                       libavfilter_overhead()}});
  }

  void add(const CropFilter& filter) { pending_crop_ = filter; }

  void add(const ScaleFilter& filter) { pending_scale_ = filter; }

  void add(const ToneMapFilter& /*filter*/) {
    constexpr const char* factory = "leantonemap";
    apply_pending();
    format_.pixels = planar_format(8);
    stages_.push_back({.elements = {{factory}},
                       .output = PooledFrames::on_host(format_),
                       .overheads = {{Domain::host(), factory, reason::codec, codecs::tone_mapper_bytes},
                                     libavfilter_overhead()}});
  }

  void add(const RotateFilter& filter) {
    apply_pending();
    if (turns_on_side(filter.orientation)) {
      std::swap(format_.width, format_.height);
    }
    stages_.push_back({{ElementSpec{"videoflip"}.set("video-direction", video_direction(filter.orientation))},
                       PooledFrames::on_host(format_)});
  }

  /// The element draws in place, so it joins a stage that writes frames for this branch alone. The decoder's
  /// frames are references, and other branches read them.
  void add(const DrawFilter& /*filter*/) {
    if (pending_scale_) {
      apply_pending();
      stages_.back().elements.front().set("always-copy", "true");
      stages_.back().output = PooledFrames::on_host(format_);
    }
    stages_.back().elements.push_back({gst::drawing_factory});
    stages_.back().overheads.push_back(libavfilter_overhead());
  }

  [[nodiscard]] std::vector<FilterStage> finish(const std::optional<PooledFrames>& encoder_input) && {
    if (encoder_input) {
      // A change of colour description would restart the encoder, so the first frame's is kept.
      convert(*encoder_input, true);
    }
    return std::move(stages_);
  }

 private:
  void apply_pending() {
    if (pending_scale_) {
      convert(PooledFrames::on_host(
                  {planar_format(pending_scale_->bit_depth), pending_scale_->width, pending_scale_->height}),
              false);
    }
  }

  void convert(const PooledFrames& output, bool keep_colour) {
    const auto [crop, crop_width, crop_height] = std::exchange(pending_crop_, {});
    const bool anamorphic = std::exchange(pending_scale_, {}).value_or(ScaleFilter{}).anamorphic;
    const bool passes_through =
        output.format == format_ && output.domain.is_host() && !anamorphic && crop == Crop{};
    format_ = output.format;
    const std::string caps =
        fmt::format("video/x-raw,format={},width={},height={},pixel-aspect-ratio=1/1",
                    gst_video_format_to_string(format_.pixels), format_.width, format_.height);
    stages_.push_back({{ElementSpec{"leanconvert"}
                            .set("keep-colour", keep_colour ? "true" : "false")
                            .set("crop-left", crop.left)
                            .set("crop-top", crop.top)
                            .set("crop-right", crop.right)
                            .set("crop-bottom", crop.bottom)
                            .set("crop-input-width", crop_width)
                            .set("crop-input-height", crop_height),
                        ElementSpec{"capsfilter"}.set("caps", caps)},
                       passes_through ? std::nullopt : std::optional{output}});
  }

  std::vector<FilterStage> stages_;
  /// What the last stage gives.
  FrameFormat format_;
  CropFilter pending_crop_;
  std::optional<ScaleFilter> pending_scale_;
};

}  // namespace

std::vector<FilterStage> CpuFilters::plan(std::span<const VideoFilter> filters, const PooledFrames& input,
                                          const std::optional<PooledFrames>& encoder_input) const {
  CpuStageList stages{input.format};
  for (const VideoFilter& filter : filters) {
    std::visit([&](const auto& typed) { stages.add(typed); }, filter);
  }
  return std::move(stages).finish(encoder_input);
}

}  // namespace tidepool::pipeline
