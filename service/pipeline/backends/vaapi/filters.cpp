#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include <fmt/format.h>

#include "gst-plugin/support/messages.h"
#include "service/pipeline/backends/vaapi/capability_probe.h"
#include "service/pipeline/backends/vaapi/driver_memory.h"
#include "service/pipeline/backends/vaapi/vaapi.h"
#include "service/pipeline/graph/graph.h"
#include "service/pipeline/graph/workarounds.h"

namespace tidepool::pipeline::vaapi {
namespace {

/// GStreamer 1.22's `vadeinterlace` makes a frame from each field. This drops every second one, to keep the
/// frame rate.
void keep_first_fields(GstElement* deinterlacer, const VideoTrack& source) {
  // Both probes run on the element's one streaming thread.
  const auto input_duration = std::make_shared<std::optional<GstClockTime>>();
  add_probe(deinterlacer, "sink", GST_PAD_PROBE_TYPE_BUFFER,
            [input_duration](GstPad* /*pad*/, GstPadProbeInfo& info) {
              *input_duration = GST_BUFFER_DURATION(GST_PAD_PROBE_INFO_BUFFER(&info));
              return GST_PAD_PROBE_OK;
            });
  add_probe(deinterlacer, "src", GST_PAD_PROBE_TYPE_BUFFER,
            [input_duration](GstPad* /*pad*/, GstPadProbeInfo& info) {
              const auto duration = std::exchange(*input_duration, std::nullopt);
              if (!duration) {
                return GST_PAD_PROBE_DROP;
              }
              info.data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(&info));
              GST_BUFFER_DURATION(GST_PAD_PROBE_INFO_BUFFER(&info)) = *duration;
              return GST_PAD_PROBE_OK;
            });
  complete_caps(deinterlacer, source);
}

Result<> insert_after(GstElement* placeholder, const std::vector<ElementSpec>& chain) {
  const auto output = gst::adopt(gst_element_get_static_pad(placeholder, "src"));
  const auto next = gst::adopt(gst_pad_get_parent_element(gst::adopt(gst_pad_get_peer(output.get())).get()));
  const auto bin = gst::adopt(GST_ELEMENT_CAST(gst_element_get_parent(placeholder)));
  return add_chain(bin.get(), chain).and_then([&](const std::vector<GstElement*>& elements) {
    gst_element_unlink(placeholder, next.get());
    std::for_each(elements.rbegin(), elements.rend(), gst_element_sync_state_with_parent);
    return link(elements.back(), next.get()).and_then([&] { return link(placeholder, elements.front()); });
  });
}

void watch_caps(GstElement* placeholder, const std::string& caps, std::vector<ElementSpec> converter) {
  // The probe is on the sink pad, so that the new elements get the stream's sticky events in order, including
  // the new caps.
  add_probe(
      placeholder, "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
      [placeholder, caps, chain = std::move(converter)](GstPad* /*pad*/, GstPadProbeInfo& info) {
        GstCaps* arriving = nullptr;
        const bool is_query = (info.type & GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM) != 0;
        if (is_query && GST_QUERY_TYPE(info.data) == GST_QUERY_ACCEPT_CAPS) {
          gst_query_parse_accept_caps(GST_PAD_PROBE_INFO_QUERY(&info), &arriving);
        } else if (!is_query && GST_EVENT_TYPE(info.data) == GST_EVENT_CAPS) {
          gst_event_parse_caps(GST_PAD_PROBE_INFO_EVENT(&info), &arriving);
        }
        if (arriving == nullptr ||
            gst_caps_can_intersect(arriving, gst::adopt(gst_caps_from_string(caps.c_str())).get()) != FALSE) {
          return GST_PAD_PROBE_OK;
        }
        // Otherwise the encoder would answer this query, and refuse the format before the converter is
        // inserted.
        if (is_query) {
          gst_query_set_accept_caps_result(GST_PAD_PROBE_INFO_QUERY(&info), TRUE);
          return GST_PAD_PROBE_HANDLED;
        }
        if (const Result<> inserted = insert_after(placeholder, chain); !inserted) {
          gst::post_error(placeholder, inserted.error());
        }
        gst::post_warning(placeholder, warning::format_changed,
                          "the stream's format changes midway, so a converter was added on the GPU");
        return GST_PAD_PROBE_REMOVE;
      });
}

/// A placeholder that passes frames through. The first time that a format arrives which does not match
/// `caps`, it inserts `converter` after itself.
ElementSpec insert_on_demand(const std::vector<ElementSpec>& converter, const std::string& caps) {
  return {.factory = "identity", .prepare = [=](GstElement* made) { watch_caps(made, caps, converter); }};
}

/// With these caps `vapostproc` still writes surfaces, which the next element maps.
std::string readable_caps(const FrameFormat& format) {
  return fmt::format("video/x-raw,format={},width={},height={}", gst_video_format_to_string(format.pixels),
                     format.width, format.height);
}

class VaFilters final : public FilterProvider {
 public:
  VaFilters(const VaGpu& gpu, const VideoTrack& source) : gpu_(gpu), source_(source) {}

  [[nodiscard]] FrameMemory memory() const override { return FrameMemory::device; }

  [[nodiscard]] std::string obstacle(const VideoFilter& filter) const override {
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
    // Tone mapping is left to the CPU unless the job asks for the driver's. Intel's video processor has a
    // curve only for HDR10, only on some GPUs, and only with mastering metadata.
    const std::string_view action = std::visit([](const auto& typed) { return typed.action; }, filter);
    const bool supported = std::holds_alternative<CropFilter>(filter) ||
                           std::holds_alternative<ScaleFilter>(filter) ||
                           std::holds_alternative<RotateFilter>(filter);
    return supported ? "" : fmt::format("it is the CPU that {}", action);
  }

  [[nodiscard]] std::string driver_tone_mapping_obstacle() const override {
    return tone_mapping_obstacle(gpu_);
  }

  [[nodiscard]] std::vector<FilterStage> plan(
      std::span<const VideoFilter> filters, const PooledFrames& input,
      const std::optional<PooledFrames>& encoder_input) const override {
    std::vector<FilterStage> stages;
    for (const VideoFilter& filter : filters) {
      if (const auto* deinterlace = std::get_if<DeinterlaceFilter>(&filter)) {
        stages.push_back(deinterlace->interlaced ? deinterlacer(input) : on_demand_deinterlacer());
      }
    }
    if (!encoder_input) {
      return stages;
    }
    const std::string caps = surface_caps(encoder_input->format);
    if (needs_postproc(source_, filters)) {
      std::ranges::copy(passes(filters, *encoder_input, caps), std::back_inserter(stages));
    } else {
      // Even an idle `vapostproc` would take 14 MiB.
      const FilterStage converter = geometry_pass({gpu_.element("postproc")}, filters, *encoder_input, caps);
      stages.push_back({{insert_on_demand(converter.elements, caps)}});
    }
    return stages;
  }

  [[nodiscard]] std::string download_obstacle(const FrameFormat& format) const override {
    // Intel's driver gives the CPU a copy in cached memory. GStreamer maps Mesa's surfaces where they are,
    // and the CPU reads video memory far more slowly than it decodes.
    if (!gpu_.driver.vendor.starts_with("Intel iHD")) {
      return "the CPU would read this driver's frames slowly";
    }
    if (source_.codec == "mpeg2") {
      return "the GPU's decoder would lose any captions of MPEG-2";
    }
    constexpr std::uint32_t side = 128;
    const auto probed = run_probe(
        gpu_, {format.pixels == semi_planar_format(8) ? 8U : 10U,
               {copying_postproc(),
                ElementSpec{"capsfilter"}.set("caps", readable_caps({format.pixels, side, side})),
                {"leanconvert"},
                ElementSpec{"capsfilter"}.set("caps", readable_caps({planar_format(8), side, side}))}});
    return probed ? "" : "the CPU cannot read this GPU's frames: " + probed.error().message;
  }

  /// The CPU reads only surfaces that `vapostproc` has written for it, and each of them once. To map one of
  /// the decoder's, the driver would decompress it and keep a linear copy of it.
  [[nodiscard]] std::vector<FilterStage> plan_download(const FrameDownload& download) const override {
    const FrameFormat& format = download.format;
    const PooledFrames output =
        gpu_.surfaces({format.width, format.height, format.pixels == semi_planar_format(8) ? 8U : 10U});
    // A frame that is only resized keeps its shape, whatever that makes of its pixels'.
    std::vector<FilterStage> stages =
        passes(download.filters, output,
               readable_caps(format) + (download.filters.empty() ? "" : ",pixel-aspect-ratio=1/1"));
    std::ranges::copy(download_overheads(output, download.most_frames()),
                      std::back_inserter(stages.back().overheads));
    return stages;
  }

 private:
  /// Asks the driver at the first call only.
  [[nodiscard]] const std::optional<DeinterlacingMethod>& deinterlacing() const {
    if (!std::exchange(asked_driver_, true)) {
      deinterlacing_ = best_deinterlacing(gpu_.display, gpu_.element("deinterlace"));
    }
    return deinterlacing_;
  }

  [[nodiscard]] FilterStage deinterlacer(const PooledFrames& input) const {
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
  [[nodiscard]] FilterStage on_demand_deinterlacer() const {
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

  /// A `vapostproc` that always writes frames of its own. Otherwise it forgets a half turn or a flip when any
  /// property is set, and from GStreamer 1.24 it passes on its input if only the caps' memory type differs.
  [[nodiscard]] ElementSpec copying_postproc() const {
    return ElementSpec{gpu_.element("postproc")}.set("disable-passthrough", "true");
  }

  /// One `vapostproc` crops, scales, converts and rotates in a single pass.
  [[nodiscard]] FilterStage geometry_pass(ElementSpec postproc, std::span<const VideoFilter> filters,
                                          const PooledFrames& output, const std::string& caps) const {
    CropFilter crop;
    std::optional<ScaleFilter> scale;
    for (const VideoFilter& filter : filters) {
      if (const auto* rotate = std::get_if<RotateFilter>(&filter)) {
        postproc.set("video-direction", video_direction(rotate->orientation));
      } else if (const auto* cropping = std::get_if<CropFilter>(&filter)) {
        crop = *cropping;
      } else if (const auto* scaling = std::get_if<ScaleFilter>(&filter)) {
        scale = *scaling;
      }
    }
    if (scale) {
      postproc.prepare = [crop, size = *scale](GstElement* made) { set_geometry(made, crop, size); };
    }
    return {.elements = {postproc, ElementSpec{"capsfilter"}.set("caps", caps)},
            .output = output,
            .overheads = {{gpu_.domain, postproc.factory, reason::driver, postproc_bytes(source_)}}};
  }

  /// The passes that apply `filters` and give `caps`. The driver tone-maps in a pass of its own, so that it
  /// does so at the output's size, and after the borders have been added.
  [[nodiscard]] std::vector<FilterStage> passes(std::span<const VideoFilter> filters,
                                                const PooledFrames& output, const std::string& caps) const {
    if (filters.empty() || !std::holds_alternative<ToneMapFilter>(filters.back())) {
      return {geometry_pass(copying_postproc(), filters, output, caps)};
    }
    std::vector<FilterStage> stages;
    const FrameFormat& format = output.format;
    if (const auto geometry = filters.first(filters.size() - 1); needs_postproc(source_, geometry)) {
      const PooledFrames deep = gpu_.surfaces({format.width, format.height, 10});
      stages.push_back(geometry_pass(copying_postproc(), geometry, deep, surface_caps(deep.format)));
    }
    // This scales only if the stream's size changes midway.
    const std::array<VideoFilter, 1> same_size{ScaleFilter{format.width, format.height}};
    FilterStage& stage = stages.emplace_back(
        geometry_pass(copying_postproc(), same_size, output, caps + ",colorimetry=bt709"));
    ElementSpec& postproc = stage.elements.front();
    postproc.prepare = [fit = postproc.prepare,
                        metadata = hdr10_metadata_of(source_).value_or(Hdr10Metadata{})](GstElement* made) {
      fit(made);
      enable_tone_mapping(made, metadata);
    };
    stage.overheads.push_back(
        {gpu_.domain, "tone mapping", reason::driver, tone_mapping_bytes(gpu_, format)});
    return stages;
  }

  const VaGpu& gpu_;
  const VideoTrack& source_;
  mutable bool asked_driver_ = false;
  mutable std::optional<DeinterlacingMethod> deinterlacing_;
};

}  // namespace

std::unique_ptr<FilterProvider> filters_on(const VaGpu& gpu, const VideoTrack& source) {
  return std::make_unique<VaFilters>(gpu, source);
}

bool needs_postproc(const VideoTrack& source, std::span<const VideoFilter> filters) {
  const ScaleFilter unchanged{source.width, source.height, source.bit_depth};
  return std::ranges::any_of(filters, [&](const VideoFilter& filter) {
    const auto* scale = std::get_if<ScaleFilter>(&filter);
    return scale != nullptr ? *scale != unchanged : !std::holds_alternative<DeinterlaceFilter>(filter);
  });
}

}  // namespace tidepool::pipeline::vaapi
