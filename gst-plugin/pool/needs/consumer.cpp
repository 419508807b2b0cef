#include "gst-plugin/pool/needs/consumer.h"

#include <algorithm>

#include "gst-plugin/pool/needs/x264.h"
#include "gst-plugin/pool/needs/x265.h"
#include "gst-plugin/support/filter_memory.h"
#include "gst-plugin/support/introspect.h"
#include "gst-plugin/support/versions.h"

namespace tidepool::gst {
namespace {

/// A need of as many frames as the property's value. `least` is the lowest value to suggest if the budget is
/// too small.
Need need_from(GstElement* element, const char* why, const char* property, std::uint32_t least = 0) {
  const std::uint32_t value = count_property(element, property);
  return {name_of(element), why, value, Lever{property, value, least}};
}

/// libvpx and libaom output their first packet on receiving the last frame of the lag, so they keep one frame
/// fewer.
std::vector<Need> read_lag_in_frames(GstElement* encoder) {
  // VP8 lags only in the second of two passes.
  if (factory_of(encoder) == "vp8enc" && text_property(encoder, "multipass-mode") != "last-pass") {
    return {};
  }
  Need lag = need_from(encoder, reason::lookahead, "lag-in-frames", 1);
  lag.frames -= std::min(lag.frames, 1U);
  return {lag};
}

bool is_va_h26x_encoder(GstElement* element) {
  return plugin_of(element) == "va" && is_classed(element, "Encoder") &&
         factory_of(element).find("h26") != std::string_view::npos;
}

/// The va encoders keep the raw input of every reference picture. Those for AV1 and VP9 also buffer a whole
/// golden-frame group.
std::vector<Need> read_va(GstElement* encoder) {
  const Need references = need_from(encoder, reason::references, "ref-frames", 1);
  const Need reordering = need_from(encoder, reason::reordering, "b-frames");
  std::uint32_t delayed = versions::va_output_delay(gst_element_get_factory(encoder));
  if (delayed > 0 && latency_at(adopt(gst_element_get_static_pad(encoder, "sink")).get())) {
    delayed = 0;
  } else if (is_va_h26x_encoder(encoder)) {
    delayed = versions::va_delayed_frames(delayed, references.frames, reordering.frames);
  }
  return {references, reordering, need_from(encoder, reason::reordering, "gf-group-size", 1),
          Need{name_of(encoder), reason::async_depth, delayed}};
}

/// The qsv and msdk encoders hold what oneVPL's QueryIOSurf reports. They release a surface only when the
/// next one arrives.
std::vector<Need> read_onevpl(GstElement* encoder) {
  Need depth =
      number_property(encoder, "async-depth")
          ? need_from(encoder, reason::async_depth, "async-depth", 2)
          : Need{name_of(encoder), reason::async_depth, count_property(encoder, "low-latency") > 0 ? 1U : 4U};
  Need reordering = need_from(encoder, reason::reordering, "b-frames");
  // The qsv encoders keep each frame in a ring until its slot is reused, and also until its output is
  // fetched. B-frames unlock slots out of order, so any of the frames whose output has not been fetched may
  // be outside the ring. How many depends on the GPU's timing.
  const std::uint32_t unfetched = plugin_of(encoder) == "qsv" && reordering.frames > 0 ? depth.frames - 1 : 0;
  depth.frames += (depth.frames > 1 ? 1 : 0) + unfetched;
  std::vector<Need> needs{std::move(depth), std::move(reordering)};
  if (text_property(encoder, "rate-control").starts_with("la")) {
    needs.insert(needs.begin(), need_from(encoder, reason::lookahead, "rc-lookahead", 10));
  }
  return needs;
}

/// Tidepool's oneVPL encoders release a surface as soon as it is encoded. They also declare the runtime's own
/// figure, which may be higher.
std::vector<Need> read_tidepool_vpl(GstElement* encoder) {
  Need depth = need_from(encoder, reason::async_depth, "async-depth", 2);
  depth.frames -= depth.frames == 1 ? 1 : 0;
  return {need_from(encoder, reason::lookahead, "rc-lookahead", 10), depth,
          need_from(encoder, reason::reordering, "b-frames")};
}

/// The NVENC encoders have one task for each of these frames, and keep its input until their output thread
/// has fetched the result.
std::vector<Need> read_nvenc(GstElement* encoder) {
  constexpr std::uint32_t min_tasks = 5;
  return {
      need_from(encoder, reason::lookahead, "rc-lookahead"),
      Need{name_of(encoder), reason::async_depth, min_tasks},
      need_from(encoder, reason::reordering, number_property(encoder, "bframes") ? "bframes" : "b-frames")};
}

std::vector<Need> read_settings(GstElement* element, const RawStreamInfo& stream,
                                std::optional<std::uint32_t> declared) {
  const std::string_view factory = factory_of(element);
  const std::string_view plugin = plugin_of(element);
  const bool encoder = is_classed(element, "Encoder");
  if (factory == "x264enc") {
    return read_x264enc(element, stream, declared);
  }
  if (factory == "x265enc") {
    return read_x265enc(element, stream);
  }
  if (factory == "vp8enc" || factory == "vp9enc" || factory == "av1enc") {
    return read_lag_in_frames(element);
  }
  if (encoder && factory.starts_with("vpl")) {
    const bool uploads = has_feature(input_caps_of(element).get(), GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY);
    return uploads ? std::vector<Need>{} : read_tidepool_vpl(element);
  }
  if (encoder && plugin == "va") {
    return read_va(element);
  }
  if (encoder && (plugin == "qsv" || plugin == "msdk")) {
    return read_onevpl(element);
  }
  if (encoder && is_cuda_element(element)) {
    return read_nvenc(element);
  }
  if (factory == "leandeinterlace") {
    return {Need{name_of(element), reason::references, codecs::deinterlacer_held_frames}};
  }
  if (count_property(element, "enable-last-sample") > 0) {
    return {Need{name_of(element), reason::in_flight, 1}};
  }
  // Converters and openh264enc release a frame before their chain function returns.
  return {};
}

}  // namespace

bool needs_are_known(GstElement* element) {
  return is_va_h26x_encoder(element) ||
         (plugin_of(element) == "va" && factory_of(element).ends_with("postproc"));
}

std::vector<Need> read_consumer(GstElement* element, const RawStreamInfo& stream,
                                std::optional<std::uint32_t> declared) {
  std::vector<Need> needs = read_settings(element, stream, declared);
  // A declared minimum includes the frame being pushed, except for the qsv encoders.
  const std::uint32_t least =
      declared.value_or(0) - (declared.value_or(0) > 0 && plugin_of(element) != "qsv" ? 1 : 0);
  if (const std::uint64_t read = total_frames(needs); read < least) {
    needs.push_back({name_of(element), reason::declared, static_cast<std::uint32_t>(least - read)});
  }
  std::erase_if(needs, [](const Need& need) { return need.frames == 0; });
  return needs;
}

}  // namespace tidepool::gst
