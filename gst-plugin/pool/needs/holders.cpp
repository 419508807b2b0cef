#include "gst-plugin/pool/needs/holders.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "gst-plugin/pool/needs/consumer.h"
#include "gst-plugin/support/introspect.h"

namespace tidepool::gst {
namespace {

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
