#include "gst-plugin/pool/needs/consumer.h"

#include <algorithm>

#include "gst-plugin/pool/needs/x264.h"
#include "gst-plugin/pool/needs/x265.h"
#include "gst-plugin/support/introspect.h"
#include "gst-plugin/support/versions.h"

namespace tidepool::gst {
namespace {

/// One frame for each step of a property.
Need need_from(GstElement* element, const char* why, const char* property, std::uint32_t least = 0) {
  const std::uint32_t value = count_property(element, property);
  return {name_of(element), why, value, Lever{property, value, least}};
}

/// libvpx and libaom: the first output comes with the last frame of the lag.
std::vector<Need> read_lagging(GstElement* encoder) {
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

/// These keep the raw input of every reference picture. Those for AV1 and VP9 reorder a whole group.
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

/// As the oneVPL runtime answers QueryIOSurf. A surface is let go only when the next one has come in.
std::vector<Need> read_onevpl(GstElement* encoder) {
  Need depth =
      number_property(encoder, "async-depth")
          ? need_from(encoder, reason::async_depth, "async-depth", 2)
          : Need{name_of(encoder), reason::async_depth, count_property(encoder, "low-latency") > 0 ? 1U : 4U};
  Need reordering = need_from(encoder, reason::reordering, "b-frames");
  // The qsv encoders keep each frame in a ring until its place is reused, and also until its output is
  // fetched. B-frames unlock places out of turn, so any of the frames that await fetching may be outside the
  // ring. How many are depends on the GPU's timing.
  const std::uint32_t unfetched = plugin_of(encoder) == "qsv" && reordering.frames > 0 ? depth.frames - 1 : 0;
  depth.frames += (depth.frames > 1 ? 1 : 0) + unfetched;
  std::vector<Need> needs{std::move(depth), std::move(reordering)};
  if (text_property(encoder, "rate-control").starts_with("la")) {
    needs.insert(needs.begin(), need_from(encoder, reason::lookahead, "rc-lookahead", 10));
  }
  return needs;
}

/// Ours let a surface go as soon as it is encoded. They declare what the runtime asks for, which may be more.
std::vector<Need> read_ours(GstElement* encoder) {
  Need depth = need_from(encoder, reason::async_depth, "async-depth", 2);
  depth.frames -= depth.frames == 1 ? 1 : 0;
  return {need_from(encoder, reason::lookahead, "rc-lookahead", 10), depth,
          need_from(encoder, reason::reordering, "b-frames")};
}

/// They have a task for each of these frames, and keep its input until a thread of their own has fetched the
/// output.
std::vector<Need> read_nvenc(GstElement* encoder) {
  constexpr std::uint32_t least_tasks = 5;
  return {
      need_from(encoder, reason::lookahead, "rc-lookahead"),
      Need{name_of(encoder), reason::async_depth, least_tasks},
      need_from(encoder, reason::reordering, number_property(encoder, "bframes") ? "bframes" : "b-frames")};
}

bool takes_system_memory(GstElement* element) {
  const auto input = adopt(gst_element_get_static_pad(element, "sink"));
  const auto caps = input ? adopt(gst_pad_get_current_caps(input.get())) : nullptr;
  return caps && gst_caps_features_contains(gst_caps_get_features(caps.get(), 0),
                                            GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY) != FALSE;
}

std::vector<Need> read_settings(GstElement* element, const StreamFacts& stream,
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
    return read_lagging(element);
  }
  if (encoder && factory.starts_with("vpl")) {
    return takes_system_memory(element) ? std::vector<Need>{} : read_ours(element);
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
    return {Need{name_of(element), reason::references, lean_deinterlacer_frames}};
  }
  if (count_property(element, "enable-last-sample") > 0) {
    return {Need{name_of(element), reason::in_flight, 1}};
  }
  // Converters and openh264enc are done with a frame when their call returns.
  return {};
}

}  // namespace

bool is_read_in_full(GstElement* element) {
  return is_va_h26x_encoder(element) ||
         (plugin_of(element) == "va" && factory_of(element).ends_with("postproc"));
}

std::vector<Need> read_consumer(GstElement* element, const StreamFacts& stream,
                                std::optional<std::uint32_t> declared) {
  std::vector<Need> needs = read_settings(element, stream, declared);
  // A declared minimum counts the frame being handed over, except that of the qsv encoders.
  const std::uint32_t least =
      declared.value_or(0) - (declared.value_or(0) > 0 && plugin_of(element) != "qsv" ? 1 : 0);
  if (const std::uint64_t read = total_frames(needs); read < least) {
    needs.push_back({name_of(element), reason::declared, static_cast<std::uint32_t>(least - read)});
  }
  std::erase_if(needs, [](const Need& need) { return need.frames == 0; });
  return needs;
}

}  // namespace tidepool::gst
