#include "service/pipeline/plan/fitting.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "service/pipeline/plan/execution_plan.h"

namespace tidepool::pipeline {
namespace {

struct Tunable {
  const char* name;
  std::optional<std::uint32_t> VideoSettings::* member;
  std::uint32_t least;
};

constexpr Tunable async_depth_tunable{"async_depth", &VideoSettings::async_depth, 1};
constexpr Tunable threads_tunable{"threads", &VideoSettings::threads, 1};
constexpr Tunable lookahead_tunable{"lookahead", &VideoSettings::lookahead, 0};
constexpr Tunable ref_frames_tunable{"ref_frames", &VideoSettings::ref_frames, 1};

constexpr std::array lower_heights{1440U, 1080U, 720U, 480U, 360U, 240U};

bool fits(const ExecutionPlan& plan, const Limits& limits) { return !shortfall_of(plan.memory, limits); }

/// Plans another job for the same input. The result is empty when the engine refuses that job.
std::optional<ExecutionPlan> replanned(const ExecutionPlan& plan, const Job& job) {
  auto other = make_execution_plan(job, plan.input);
  if (!other) {
    return std::nullopt;
  }
  other->effective.reason = plan.effective.reason;
  other->effective.adjustments = plan.effective.adjustments;
  return std::move(*other);
}

/// Plans the job again with `tunable` at most `value` in each rendition.
std::optional<ExecutionPlan> capped(const ExecutionPlan& plan, const Tunable& tunable, std::uint32_t value) {
  Job job = pinned_job(plan);
  std::vector<Adjustment> changes = plan.effective.adjustments;
  for (std::size_t index = 0; index < plan.branches.size(); ++index) {
    const VideoSettings& video = plan.branches[index].effective;
    const OutputIndex& place = plan.selection.renditions[index].place;
    const Adjustment change{tunable.name, (video.*tunable.member).value_or(0), value, place.output,
                            place.rendition};
    if (change.from <= value) {
      continue;
    }
    change.apply_to(job);
    const auto earlier = std::ranges::find_if(changes, [&](const Adjustment& made) {
      return made.setting == change.setting && made.output == change.output &&
             made.rendition == change.rendition;
    });
    (earlier == changes.end() ? changes.emplace_back(change) : *earlier).to = value;
  }
  std::optional<ExecutionPlan> changed = replanned(plan, job);
  if (changed) {
    changed->effective.adjustments = std::move(changes);
  }
  return changed;
}

/// Finds the highest value of `tunable` that fits, or else the lowest that the engine accepts. The result is
/// empty if lowering the setting saves nothing in the domain that is short of memory.
std::optional<ExecutionPlan> turned_down(const ExecutionPlan& plan, const Tunable& tunable,
                                         const Limits& limits) {
  std::uint32_t from = 0;
  for (const Branch& branch : plan.branches) {
    from = std::max(from, (branch.effective.*tunable.member).value_or(0));
  }
  std::optional<ExecutionPlan> best;
  std::uint32_t low = tunable.least;
  for (; low < from; ++low) {
    if (best = capped(plan, tunable, low); best) {
      break;
    }
  }
  if (!best) {
    return std::nullopt;
  }
  if (const auto left = shortfall_of(best->memory, limits)) {
    const Shortfall before = *shortfall_of(plan.memory, limits);
    return left->domain != before.domain || left->needed < before.needed ? best : std::nullopt;
  }
  // Planning for a GPU is slow, so this bisects. An engine that counts in groups of frames refuses some
  // values, and the next value that it accepts is then tried.
  for (std::uint32_t high = from; high - low > 1;) {
    const std::uint32_t middle = low + (high - low) / 2;
    std::uint32_t value = middle;
    std::optional<ExecutionPlan> tried = capped(plan, tunable, value);
    while (!tried && ++value < high) {
      tried = capped(plan, tunable, value);
    }
    if (tried && fits(*tried, limits)) {
      low = value;
      best = std::move(tried);
    } else {
      high = middle;
    }
  }
  return best;
}

/// Lowers the settings that `Job::fit` allows, in their order, until the plan fits or none is left to lower.
ExecutionPlan lowered(ExecutionPlan plan, const Limits& limits) {
  for (const Tunable& tunable : {async_depth_tunable, threads_tunable, lookahead_tunable}) {
    if (auto lower = fits(plan, limits) ? std::nullopt : turned_down(plan, tunable, limits)) {
      plan = std::move(*lower);
    }
  }
  return plan;
}

/// Joins items as `a`, `a and b`, or `a, b and c`. A change that several renditions share is named once.
std::string listed(std::vector<std::string> items) {
  items.erase(std::unique(items.begin(), items.end()), items.end());
  std::string text;
  for (const std::string& item : items) {
    text += text.empty() ? "" : (&item == &items.back() ? " and " : ", ");
    text += item;
  }
  return text;
}

std::string new_values(const Effective& effective, std::vector<std::string> items = {}) {
  for (const Adjustment& change : effective.adjustments) {
    items.push_back(fmt::format("{} {}", change.setting, change.to));
  }
  return listed(items);
}

/// Suggests the greatest height that fits with the job's settings, or else the greatest that fits with
/// lowered ones.
std::string smaller_picture(const ExecutionPlan& plan, const Limits& limits) {
  std::string combined;
  const std::vector<Rendition>& renditions = plan.selection.renditions;
  if (renditions.size() != 1 || renditions.front().place.rendition) {
    return {};
  }
  for (const std::uint32_t height : lower_heights) {
    Job job = pinned_job(plan);
    VideoSettings& video = job.outputs[renditions.front().place.output].video;
    video.width = video.resolution = std::nullopt;
    video.height = height;
    const auto smaller =
        height < plan.branches.front().effective.height ? replanned(plan, job) : std::nullopt;
    const std::string words = fmt::format("height {}", height);
    if (smaller && fits(*smaller, limits)) {
      return words;
    }
    if (smaller && combined.empty()) {
      const ExecutionPlan lower = lowered(*smaller, limits);
      combined = fits(lower, limits) ? new_values(lower.effective, {words}) : "";
    }
  }
  return combined;
}

}  // namespace

std::optional<Shortfall> shortfall_of(const Plan& memory, const Limits& limits) {
  for (const auto& [domain, bytes] : memory.floor()) {
    if (bytes > limits.of(domain)) {
      return Shortfall{domain.name(), bytes, limits.of(domain)};
    }
  }
  return std::nullopt;
}

Demand planned_memory(const Plan& memory, const Limits& limits) {
  if (shortfall_of(memory, limits)) {
    return memory.total();
  }
  Demand reservation = memory.floor();
  for (const Term& term : memory.terms) {
    if (term.kind != Term::Kind::headroom) {
      continue;
    }
    for (std::uint32_t frame = 0; frame < term.frames; ++frame) {
      Demand larger = reservation + Demand{term.domain, term.bytes / term.frames};
      if (std::ranges::all_of(larger,
                              [&](const auto& entry) { return entry.second <= limits.of(entry.first); })) {
        reservation = std::move(larger);
      }
    }
  }
  return reservation;
}

ExecutionPlan nearest_fit(ExecutionPlan plan, const Limits& limits, const UnplannedGrowth& growth) {
  const Limits room = growth.taken_from(limits);
  const auto shortfall = shortfall_of(plan.memory, room);
  if (!plan.job.fit || !shortfall) {
    return plan;
  }
  ExecutionPlan lower = lowered(plan, room);
  if (lower.effective.adjustments == plan.effective.adjustments) {
    return plan;
  }
  std::vector<std::string> changes;
  changes.reserve(lower.effective.adjustments.size());
  for (const Adjustment& change : lower.effective.adjustments) {
    changes.push_back(fmt::format("{} from {} to {}", change.setting, change.from, change.to));
  }
  const std::optional<Shortfall> left = shortfall_of(lower.memory, room);
  const std::string domain = left.value_or(*shortfall).domain;
  const bool on_host = domain == Domain::host().name();
  const Bytes beyond = on_host ? growth.host : growth.device;
  lower.warnings.push_back(
      {warning::settings_lowered,
       fmt::format("lowered {}, {} a budget of {} of {} memory{}", listed(changes),
                   left ? "which is not enough for" : "to fit",
                   to_string(on_host ? limits.host : limits.device), domain,
                   beyond == Bytes{} ? ""
                                     : fmt::format("; the stream needs {} more midway than at its start",
                                                   to_string(beyond)))});
  return lower;
}

std::string fitted_settings(const Effective& effective) { return new_values(effective); }

std::string settings_that_fit(const ExecutionPlan& plan, const Limits& limits) {
  ExecutionPlan start = plan;
  start.effective.adjustments.clear();
  for (const Tunable& tunable :
       {lookahead_tunable, async_depth_tunable, threads_tunable, ref_frames_tunable}) {
    if (const auto lower = turned_down(start, tunable, limits); lower && fits(*lower, limits)) {
      return new_values(lower->effective);
    }
  }
  const ExecutionPlan lower = lowered(start, limits);
  return fits(lower, limits) ? new_values(lower.effective) : smaller_picture(start, limits);
}

}  // namespace tidepool::pipeline

namespace tidepool {

JobPlan fit_plan(JobPlan plan, const Limits& limits) {
  if (!plan.job.fit || !pipeline::shortfall_of(plan.memory, limits)) {
    return plan;
  }
  auto lower = pipeline::execution_plan_of(plan).map(
      [&](pipeline::ExecutionPlan whole) { return pipeline::nearest_fit(std::move(whole), limits); });
  return lower && pipeline::fits(*lower, limits) ? pipeline::view_of(std::move(*lower)) : std::move(plan);
}

}  // namespace tidepool
