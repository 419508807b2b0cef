#include "gst-plugin/pool/needs/holders.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "gst-plugin/pool/needs/consumer.h"
#include "gst-plugin/support/introspect.h"

namespace tidepool::gst {
namespace {

// More frames than this in a queue make neither of its sides any busier.
constexpr std::uint32_t useful_queue_depth = 3;
constexpr double longest_queue = 1'000'000;

/// A queue's three limits, such as `max-size-buffers`, `-bytes` and `-time`, each in frames; those that are
/// off are left out.
std::vector<std::uint32_t> limits_in_frames(GstElement* queue, const std::string& prefix,
                                            const StreamFacts& stream) {
  std::vector<std::uint32_t> limits;
  const auto add = [&](const char* unit, double frames_per_unit) {
    const auto limit = static_cast<double>(number_property(queue, (prefix + unit).c_str()).value_or(0));
    if (limit * frames_per_unit > 0) {
      limits.push_back(
          static_cast<std::uint32_t>(std::min(std::ceil(limit * frames_per_unit), longest_queue)));
    }
  };
  add("-buffers", 1);
  add("-bytes", stream.frame_bytes == 0 ? 0 : 1.0 / static_cast<double>(stream.frame_bytes));
  add("-time", stream.frame_rate / static_cast<double>(GST_SECOND));
  return limits;
}

void add_queue(GstElement* queue, const StreamFacts& stream, Holders& holders) {
  const auto limits = limits_in_frames(queue, "max-size", stream);
  const auto thresholds = limits_in_frames(queue, "min-threshold", stream);
  const std::uint32_t capacity = limits.empty() ? useful_queue_depth : std::ranges::min(limits);
  // One more than the queue holds is in the hands of its thread.
  if (count_property(queue, "leaky") > 0) {
    // It is there so that the producer never waits, and it drops frames only once it is full.
    holders.floor.push_back({name_of(queue), reason::queue, capacity + 1});
    return;
  }
  if (!thresholds.empty()) {
    holders.floor.push_back({name_of(queue), reason::queue, std::ranges::max(thresholds)});
  }
  holders.headroom.push_back({name_of(queue), reason::queue, std::min(capacity, useful_queue_depth) + 1});
}

void add_passing(GstElement* element, const StreamFacts& stream, Holders& holders) {
  if (is_queue(element)) {
    add_queue(element, stream, holders);
  } else if (factory_of(element) == "videorate") {
    holders.floor.push_back({name_of(element), reason::in_flight, 1});
  }
}

Holders read_branches(std::span<const Stage> stages, const StreamFacts& stream,
                      std::optional<std::uint32_t> declared);

Holders read_stage(const Stage& stage, const StreamFacts& stream, std::optional<std::uint32_t> declared) {
  if (!stage.passes_frames) {
    return {read_consumer(stage.element.get(), stream, declared), {}};
  }
  // These two add to the minimum that they pass on.
  const bool adds = stage.next.size() > 1 || factory_of(stage.element.get()) == "videorate";
  Holders holders = read_branches(stage.next, stream, adds ? std::nullopt : declared);
  add_passing(stage.element.get(), stream, holders);
  return holders;
}

/// Branches see the same frames, so the newest ones that they keep overlap and the longest branch covers the
/// others. Only frames kept out of order, for reference or reordering, may differ.
Holders read_branches(std::span<const Stage> stages, const StreamFacts& stream,
                      std::optional<std::uint32_t> declared) {
  std::vector<Holders> branches;
  for (const Stage& stage : stages) {
    branches.push_back(read_stage(stage, stream, declared));
  }
  const auto longest = std::ranges::max_element(
      branches, {}, [](const Holders& branch) { return total_frames(branch.floor); });
  Holders all;
  for (const Holders& branch : branches) {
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

bool are_read_in_full(std::span<const Stage> stages) {
  return !stages.empty() && std::ranges::all_of(stages, [](const Stage& stage) {
    return stage.passes_frames ? are_read_in_full(stage.next) : is_read_in_full(stage.element.get());
  });
}

}  // namespace

Holders read_holders(std::span<const Stage> upstream, std::span<const Stage> downstream,
                     const StreamFacts& stream, std::uint32_t declared) {
  declared = are_read_in_full(downstream) ? 0 : declared;
  Holders holders = read_branches(downstream, stream, declared);
  if (const std::uint64_t read = total_frames(holders.floor) + 1; read < declared) {
    holders.floor.push_back({"downstream", reason::declared, static_cast<std::uint32_t>(declared - read)});
  }
  for (const Stage& stage : upstream) {
    if (stage.passes_frames) {
      add_passing(stage.element.get(), stream, holders);
    }
  }
  return holders;
}

}  // namespace tidepool::gst
