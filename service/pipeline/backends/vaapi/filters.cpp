#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "service/pipeline/backends/vaapi/driver_memory.h"
#include "service/pipeline/backends/vaapi/vaapi.h"
#include "service/pipeline/backends/vaapi/workarounds.h"

namespace tidepool::pipeline::vaapi {

std::string VaFilters::obstacle(const VideoFilter& filter) const {
  if (const auto* deinterlace = std::get_if<DeinterlaceFilter>(&filter)) {
    // A job that is running cannot move to the CPU, so it takes whatever the GPU has.
    if (!deinterlace->interlaced || coding_of(source_).interlaced_midway) {
      return {};
    }
    if (!deinterlacing()) {
      return "this GPU's driver would deinterlace from one field, which halves the vertical detail";
    }
    return coding_of(source_).bottom_field_first
               ? "GStreamer cannot tell the GPU's deinterlacer that the bottom field comes first"
               : "";
  }
  // Tone mapping is left to the CPU. Intel's video processor has a curve only for HDR10, only on some GPUs,
  // and only with mastering metadata.
  const bool supported =
      std::holds_alternative<ScaleFilter>(filter) || std::holds_alternative<RotateFilter>(filter);
  return supported ? "" : fmt::format("it is the CPU that {}", action_of(filter));
}

std::vector<FilterStage> VaFilters::plan(std::span<const VideoFilter> filters, const PooledFrames& input,
                                         const std::optional<PooledFrames>& encoder_input) const {
  std::vector<FilterStage> stages;
  for (const VideoFilter& filter : filters) {
    if (const auto* deinterlace = std::get_if<DeinterlaceFilter>(&filter)) {
      stages.push_back(deinterlace->interlaced ? deinterlacer(input) : on_demand_deinterlacer());
    }
  }
  if (encoder_input) {
    stages.push_back(postproc(filters, *encoder_input));
  }
  return stages;
}

const std::optional<DeinterlacingMethod>& VaFilters::deinterlacing() const {
  if (!std::exchange(asked_driver_, true)) {
    deinterlacing_ = best_deinterlacing(gpu_.display, gpu_.element("deinterlace"));
  }
  return deinterlacing_;
}

FilterStage VaFilters::deinterlacer(const PooledFrames& input) const {
  ElementSpec element{gpu_.element("deinterlace")};
  element.prepare = [source = source_](GstElement* made) { keep_first_fields(made, source); };
  // The element keeps its latest input, besides the method's references.
  std::uint32_t kept = 1;
  if (const auto& method = deinterlacing()) {
    element.set("method", method->name);
    kept += method->references;
  }
  return {.elements = {element},
          .output = input,
          .holds = {{element.factory, reason::references, kept}},
          .overheads = {{gpu_.domain, element.factory, reason::driver, deinterlacer_bytes(input.bytes)}}};
}

/// Few progressive streams turn interlaced, so the driver is asked for its methods only when one does.
FilterStage VaFilters::on_demand_deinterlacer() const {
  ElementSpec element{gpu_.element("deinterlace")};
  element.prepare = [source = source_, path = gpu_.node.path, factory = element.factory](GstElement* made) {
    const auto display = gst::VaDisplay::share(made, path);
    if (const auto method = display ? best_deinterlacing(*display, factory) : std::nullopt) {
      gst_util_set_object_arg(G_OBJECT(made), "method", method->name.c_str());
    }
    keep_first_fields(made, source);
  };
  return {{insert_on_demand({element}, "video/x-raw(ANY),interlace-mode=progressive")}};
}

/// One `vapostproc` scales, converts and rotates in a single pass.
FilterStage VaFilters::postproc(std::span<const VideoFilter> filters, const PooledFrames& output) const {
  const std::string factory = gpu_.element("postproc");
  const std::string caps = surface_caps(output.format);
  std::vector<ElementSpec> elements{{factory}, ElementSpec{"capsfilter"}.set("caps", caps)};
  if (!needs_postproc(source_, filters)) {
    // Even an idle `vapostproc` would take 14 MiB.
    return {{insert_on_demand(elements, caps)}};
  }
  for (const VideoFilter& filter : filters) {
    if (const auto* rotate = std::get_if<RotateFilter>(&filter)) {
      elements.front().set("video-direction", video_direction(rotate->orientation));
    }
  }
  return {.elements = elements,
          .output = output,
          .overheads = {{gpu_.domain, factory, reason::driver, postproc_bytes(source_)}}};
}

bool needs_postproc(const VideoTrack& source, std::span<const VideoFilter> filters) {
  const ScaleFilter unchanged{source.width, source.height, source.bit_depth};
  return std::ranges::any_of(filters, [&](const VideoFilter& filter) {
    const auto* scale = std::get_if<ScaleFilter>(&filter);
    return scale != nullptr ? *scale != unchanged : !std::holds_alternative<DeinterlaceFilter>(filter);
  });
}

}  // namespace tidepool::pipeline::vaapi
