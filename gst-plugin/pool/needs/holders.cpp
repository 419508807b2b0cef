#include "gst-plugin/pool/needs/holders.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "gst-plugin/pool/needs/x26x.h"
#include "gst-plugin/support/decoder_needs.h"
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

/// Whether an element's settings determine all that it keeps, so that its declared minimum can be ignored.
/// The va encoders declare too much: they add their references to their output delay, although those are
/// partly the same frames.
bool needs_are_known(GstElement* element) {
  return is_va_h26x_encoder(element) ||
         (plugin_of(element) == "va" && factory_of(element).ends_with("postproc"));
}

/// Returns the frames that an encoder, converter or sink keeps between calls, according to its settings. The
/// frame being pushed into it is not included. An unknown element is assumed to keep what it declares.
///
/// `declared` is the minimum in its answer to the allocation query, or empty if that is not known.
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

// A queue deeper than this improves the throughput of neither side.
constexpr std::uint32_t useful_queue_depth = 3;
constexpr double max_queue_frames = 1'000'000;

/// Converts a queue's three limits, such as `max-size-buffers`, `-bytes` and `-time`, to frames. Disabled
/// limits are omitted.
std::vector<std::uint32_t> limits_in_frames(GstElement* queue, const std::string& prefix,
                                            const RawStreamInfo& stream) {
  std::vector<std::uint32_t> limits;
  const auto add = [&](const char* unit, double frames_per_unit) {
    const auto limit = static_cast<double>(number_property(queue, (prefix + unit).c_str()).value_or(0));
    if (limit * frames_per_unit > 0) {
      limits.push_back(
          static_cast<std::uint32_t>(std::min(std::ceil(limit * frames_per_unit), max_queue_frames)));
    }
  };
  add("-buffers", 1);
  add("-bytes", stream.frame_bytes == 0 ? 0 : 1.0 / static_cast<double>(stream.frame_bytes));
  add("-time", stream.frame_rate / static_cast<double>(GST_SECOND));
  return limits;
}

void add_queue(GstElement* queue, const RawStreamInfo& stream, HolderNeeds& holders) {
  const auto limits = limits_in_frames(queue, "max-size", stream);
  const auto thresholds = limits_in_frames(queue, "min-threshold", stream);
  const std::uint32_t capacity = limits.empty() ? useful_queue_depth : std::ranges::min(limits);
  // A queue's thread holds one frame in addition to those in the queue.
  if (count_property(queue, "leaky") > 0) {
    // A leaky queue exists so that the producer never waits, and it drops frames only when full. Its whole
    // capacity is therefore part of the floor.
    holders.floor.push_back({name_of(queue), reason::queue, capacity + 1});
    return;
  }
  if (!thresholds.empty()) {
    holders.floor.push_back({name_of(queue), reason::queue, std::ranges::max(thresholds)});
  }
  holders.headroom.push_back({name_of(queue), reason::queue, std::min(capacity, useful_queue_depth) + 1});
}

void add_passthrough(GstElement* element, const RawStreamInfo& stream, HolderNeeds& holders) {
  if (is_queue(element)) {
    add_queue(element, stream, holders);
  } else if (factory_of(element) == "videorate") {
    holders.floor.push_back({name_of(element), reason::in_flight, 1});
  } else if (const auto kept = declared_kept_frames(element)) {
    holders.floor.push_back({name_of(element), reason::in_flight, *kept});
  }
}

HolderNeeds read_branches(std::span<const LinkedStage> stages, const RawStreamInfo& stream,
                          std::optional<std::uint32_t> declared);

HolderNeeds read_stage(const LinkedStage& stage, const RawStreamInfo& stream,
                       std::optional<std::uint32_t> declared) {
  if (!stage.passes_frames) {
    return {read_consumer(stage.element.get(), stream, declared), {}};
  }
  // A tee and videorate add to the minimum that they forward, so it is no longer the consumer's own.
  const bool adds = stage.next.size() > 1 || factory_of(stage.element.get()) == "videorate";
  HolderNeeds holders = read_branches(stage.next, stream, adds ? std::nullopt : declared);
  add_passthrough(stage.element.get(), stream, holders);
  return holders;
}

/// Branches receive the same frames, so the recent frames that they keep overlap, and the branch that keeps
/// the most covers the others. Only frames that are kept out of order, for reference or reordering, are added
/// up.
HolderNeeds read_branches(std::span<const LinkedStage> stages, const RawStreamInfo& stream,
                          std::optional<std::uint32_t> declared) {
  std::vector<HolderNeeds> branches;
  for (const LinkedStage& stage : stages) {
    branches.push_back(read_stage(stage, stream, declared));
  }
  const auto longest = std::ranges::max_element(
      branches, {}, [](const HolderNeeds& branch) { return total_frames(branch.floor); });
  HolderNeeds all;
  for (const HolderNeeds& branch : branches) {
    for (const Need& need : branch.floor) {
      if (&branch == &*longest || need.reason == reason::references || need.reason == reason::reordering) {
        all.floor.push_back(need);
      }
    }
    if (total_frames(branch.headroom) > total_frames(all.headroom)) {
      all.headroom = branch.headroom;
    }
  }
  return all;
}

bool all_needs_are_known(std::span<const LinkedStage> stages) {
  return !stages.empty() && std::ranges::all_of(stages, [](const LinkedStage& stage) {
    return stage.passes_frames ? all_needs_are_known(stage.next) : needs_are_known(stage.element.get());
  });
}

}  // namespace

HolderNeeds read_holders(std::span<const LinkedStage> upstream, std::span<const LinkedStage> downstream,
                         const RawStreamInfo& stream, std::uint32_t declared) {
  declared = all_needs_are_known(downstream) ? 0 : declared;
  HolderNeeds holders = read_branches(downstream, stream, declared);
  if (const std::uint64_t read = total_frames(holders.floor) + 1; read < declared) {
    holders.floor.push_back({"downstream", reason::declared, static_cast<std::uint32_t>(declared - read)});
  }
  for (const LinkedStage& stage : upstream) {
    if (stage.passes_frames) {
      add_passthrough(stage.element.get(), stream, holders);
    }
  }
  return holders;
}

}  // namespace tidepool::gst
