#include "service/pipeline/backends/filters/cpu_filters.h"

#include <utility>

#include <fmt/format.h>

#include "gst-plugin/support/filter_memory.h"
#include "gst-plugin/support/slicing.h"
#include "gst-plugin/support/sprites.h"

namespace tidepool::pipeline {
namespace {

StageOverhead libavfilter_overhead() {
  return {Domain::host(), "libavfilter", reason::process, codecs::filter_library_bytes};
}

std::uint32_t slice_threads() { return codecs::filter_threads(0, host::usable_cpus()); }

StageOverhead filter_threads_overhead() {
  return {Domain::host(), "filter threads", reason::process, codecs::filter_thread_bytes * slice_threads()};
}

/// `transposed` says that the converter turns its pictures on their side.
std::vector<StageOverhead> converter_overheads(const FrameFormat& from, const FrameFormat& to,
                                               bool transposed) {
  const std::uint32_t rows = transposed ? to.width : to.height;
  const codecs::Slicing slicing{
      static_cast<int>(rows),
      std::max(std::uint64_t{from.width} * from.height, std::uint64_t{to.width} * to.height),
      slice_threads()};
  const Bytes slice = codecs::converter_slice_bytes(from.width, transposed ? to.height : to.width,
                                                    (from.height + rows - 1) / rows);
  return {{Domain::host(), "leanconvert", reason::codec, slice * slicing.count()}, filter_threads_overhead()};
}

ElementSpec caps_filter_for(const FrameFormat& format) {
  return ElementSpec{"capsfilter"}.set(
      "caps", fmt::format("video/x-raw,format={},width={},height={},pixel-aspect-ratio=1/1",
                          gst_video_format_to_string(format.pixels), format.width, format.height));
}

/// Turns filters into stages. One `leanconvert` crops, scales, converts and rotates in a single pass, so
/// those filters stay pending until a later filter or the encoder needs their result.
class CpuStageList {
 public:
  CpuStageList(const FrameFormat& input, const std::optional<PooledFrames>& encoder_input)
      : encoder_input_(encoder_input), format_(input) {}

  void add(const DeinterlaceFilter& filter) {
    constexpr const char* factory = "leandeinterlace";
    // The deinterlacer needs planar frames, which a GPU's decoder does not give.
    if (const GstVideoFormatInfo* pixels = gst_video_format_get_info(format_.pixels); pixels->n_planes == 2) {
      stages_.push_back({{{"leanconvert"}}});
      if (filter.interlaced) {
        format_.pixels = planar_format(pixels->depth[0]);
        stages_.back().overheads = converter_overheads(format_, format_, false);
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
                       libavfilter_overhead(),
                       filter_threads_overhead()}});
  }

  void add(const CropFilter& filter) { pending_crop_ = filter; }

  void add(const ScaleFilter& filter) { pending_scale_ = filter; }

  void add(const RotateFilter& filter) { pending_rotation_ = filter.orientation; }

  /// The tone mapper reads and writes interleaved chroma too, so a GPU's frames need no pass of their own.
  void add(const ToneMapFilter& /*filter*/) {
    constexpr const char* factory = "leantonemap";
    apply_pending(format_.pixels == semi_planar_format(10));
    const PooledFrames output = PooledFrames::on_host({planar_format(8), format_.width, format_.height});
    const bool feeds_encoder = last_filter_ && encoder_input_ && encoder_input_->domain.is_host() &&
                               encoder_input_->format.pixels == semi_planar_format(8);
    stages_.push_back({.elements = {{factory}},
                       .output = feeds_encoder ? *encoder_input_ : output,
                       .overheads = {{Domain::host(), factory, reason::codec, codecs::tone_mapper_bytes},
                                     libavfilter_overhead(),
                                     filter_threads_overhead()}});
    format_ = stages_.back().output->format;
    stages_.back().elements.push_back(caps_filter_for(format_));
  }

  /// The element draws in place, so it joins a stage that writes frames for this branch alone. The decoder's
  /// frames are references, and other branches read them.
  void add(const DrawFilter& /*filter*/) {
    if (pending_scale_ || stages_.empty()) {
      convert(PooledFrames::on_host(pending_format()), Conversion::always_copy);
    }
    stages_.back().elements.push_back({gst::drawing_factory});
    stages_.back().overheads.push_back(libavfilter_overhead());
  }

  [[nodiscard]] std::vector<FilterStage> plan(std::span<const VideoFilter> filters) && {
    for (const VideoFilter& filter : filters) {
      last_filter_ = &filter == &filters.back();
      std::visit([&](const auto& typed) { add(typed); }, filter);
    }
    if (encoder_input_) {
      convert(*encoder_input_, Conversion::keep_colour);
    } else {
      apply_pending(false);
    }
    return std::move(stages_);
  }

 private:
  /// A change of colour description would restart an encoder, so the converter before it keeps the first.
  enum class Conversion { plain, keep_colour, always_copy };

  /// The planar frames that the pending filters give.
  [[nodiscard]] FrameFormat pending_format() const {
    const ScaleFilter scale = pending_scale_.value_or(
        ScaleFilter{format_.width, format_.height, gst_video_format_get_info(format_.pixels)->depth[0]});
    const bool sideways = turns_on_side(pending_rotation_);
    return {planar_format(scale.bit_depth), sideways ? scale.height : scale.width,
            sideways ? scale.width : scale.height};
  }

  [[nodiscard]] bool changes_geometry(const FrameFormat& output) const {
    return output.width != format_.width || output.height != format_.height ||
           pending_scale_.value_or(ScaleFilter{}).anamorphic || pending_crop_.margins != Crop{} ||
           pending_rotation_ != Orientation::upright;
  }

  /// With `any_layout`, frames that need nothing else keep their pixel format.
  void apply_pending(bool any_layout) {
    if (pending_scale_) {
      const FrameFormat planar = pending_format();
      convert(PooledFrames::on_host(any_layout && !changes_geometry(planar) ? format_ : planar),
              Conversion::plain);
    }
  }

  void convert(const PooledFrames& output, Conversion conversion) {
    constexpr const char* factory = "leanconvert";
    const Crop& crop = pending_crop_.margins;
    FilterStage& stage = stages_.emplace_back(
        FilterStage{{ElementSpec{factory}
                         .set("keep-colour", conversion == Conversion::keep_colour ? "true" : "false")
                         .set("always-copy", conversion == Conversion::always_copy ? "true" : "false")
                         .set("video-direction", video_direction(pending_rotation_))
                         .set("crop-left", crop.left)
                         .set("crop-top", crop.top)
                         .set("crop-right", crop.right)
                         .set("crop-bottom", crop.bottom)
                         .set("crop-input-width", pending_crop_.width)
                         .set("crop-input-height", pending_crop_.height),
                     caps_filter_for(output.format)}});
    if (output.format != format_ || !output.domain.is_host() || changes_geometry(output.format) ||
        conversion == Conversion::always_copy) {
      stage.output = output;
      stage.overheads = converter_overheads(format_, output.format, turns_on_side(pending_rotation_));
    }
    format_ = output.format;
    pending_crop_ = {};
    pending_scale_.reset();
    pending_rotation_ = Orientation::upright;
  }

  const std::optional<PooledFrames>& encoder_input_;
  std::vector<FilterStage> stages_;
  /// What the last stage gives.
  FrameFormat format_;
  /// Whether the filter that is being added is the last.
  bool last_filter_ = false;
  CropFilter pending_crop_;
  std::optional<ScaleFilter> pending_scale_;
  Orientation pending_rotation_ = Orientation::upright;
};

}  // namespace

std::vector<FilterStage> CpuFilters::plan(std::span<const VideoFilter> filters, const PooledFrames& input,
                                          const std::optional<PooledFrames>& encoder_input) const {
  return CpuStageList{input.format, encoder_input}.plan(filters);
}

}  // namespace tidepool::pipeline
