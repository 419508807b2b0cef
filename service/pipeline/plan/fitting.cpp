#include "service/pipeline/plan/fitting.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "service/pipeline/plan/blueprint.h"

namespace tidepool::pipeline {
namespace {

struct Knob {
  const char* name;
  std::optional<std::uint32_t> VideoSettings::* member;
  std::uint32_t least;
};

constexpr Knob async_depth_knob{"async_depth", &VideoSettings::async_depth, 1};
constexpr Knob threads_knob{"threads", &VideoSettings::threads, 1};
constexpr Knob lookahead_knob{"lookahead", &VideoSettings::lookahead, 0};
constexpr Knob ref_frames_knob{"ref_frames", &VideoSettings::ref_frames, 1};

constexpr std::array lower_heights{1440U, 1080U, 720U, 480U, 360U, 240U};

bool fits(const JobPlan& plan, const Limits& limits) { return !shortfall_of(plan.memory, limits); }

/// A plan's videos, each with its place in the job and its effective settings.
std::vector<std::pair<Place, VideoSettings>> videos_made(const JobPlan& plan) {
  std::vector<std::pair<Place, VideoSettings>> videos;
  std::vector<std::size_t> renditions(plan.effective.outputs.size());
  const Selection selection = select_tracks(plan.job, plan.input).value_or(Selection{});
  for (const Rendition& rendition : selection.renditions) {
    const EffectiveOutput& output = plan.effective.outputs.at(rendition.place.output);
    videos.emplace_back(rendition.place, rendition.segmented
                                             ? output.renditions.at(renditions[rendition.place.output]++)
                                             : *output.video);
  }
  return videos;
}

/// Another job for the same input, on the same engine and GPU. Empty when the engine refuses it.
std::optional<JobPlan> replanned(const JobPlan& plan, const Job& job) {
  auto blueprint = make_blueprint(job, plan.input);
  if (!blueprint) {
    return std::nullopt;
  }
  blueprint->plan.effective.reason = plan.effective.reason;
  blueprint->plan.effective.adjustments = plan.effective.adjustments;
  return std::move(blueprint->plan);
}

/// The plan with `knob` at most `value` in each of its videos.
std::optional<JobPlan> capped(const JobPlan& plan, const Knob& knob, std::uint32_t value) {
  Job job = pinned_job(plan);
  std::vector<Adjustment> changes = plan.effective.adjustments;
  for (const auto& [place, video] : videos_made(plan)) {
    const Adjustment change{knob.name, (video.*knob.member).value_or(0), value, place.output,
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
  std::optional<JobPlan> changed = replanned(plan, job);
  if (changed) {
    changed->effective.adjustments = std::move(changes);
  }
  return changed;
}

/// The plan with the highest value of `knob` that fits, or else with the lowest that the engine honours.
/// Empty when lowering it saves nothing where memory is short.
std::optional<JobPlan> turned_down(const JobPlan& plan, const Knob& knob, const Limits& limits) {
  std::uint32_t from = 0;
  for (const auto& [place, video] : videos_made(plan)) {
    from = std::max(from, (video.*knob.member).value_or(0));
  }
  const auto with = [&](std::uint32_t value) { return capped(plan, knob, value); };
  std::optional<JobPlan> best;
  std::uint32_t low = knob.least;
  for (; low < from; ++low) {
    if (best = with(low); best) {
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
  // A GPU's plan is slow to make, hence the bisection. Where the engine refuses a value, as one does that
  // counts in groups of frames, the next that it takes stands in.
  for (std::uint32_t high = from; high - low > 1;) {
    const std::uint32_t middle = low + (high - low) / 2;
    std::uint32_t value = middle;
    std::optional<JobPlan> tried = with(value);
    while (!tried && ++value < high) {
      tried = with(value);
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

/// Turns down what `Job::fit` allows, in its order, until the plan fits or nothing is left to turn down.
JobPlan lowered(JobPlan plan, const Limits& limits) {
  for (const Knob& knob : {async_depth_knob, threads_knob, lookahead_knob}) {
    if (auto lower = fits(plan, limits) ? std::nullopt : turned_down(plan, knob, limits)) {
      plan = std::move(*lower);
    }
  }
  return plan;
}

/// The same, but empty when that is not enough.
std::optional<JobPlan> fitted(const JobPlan& plan, const Limits& limits) {
  JobPlan lower = lowered(plan, limits);
  return fits(lower, limits) ? std::optional{std::move(lower)} : std::nullopt;
}

/// `a`, `a and b`, or `a, b and c`. Several videos may have had the same change, which is told once.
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

/// The greatest height that fits: as the job is if there is one, else with its settings turned down.
std::string smaller_picture(const JobPlan& plan, const Limits& limits) {
  std::string combined;
  const auto videos = videos_made(plan);
  if (videos.size() != 1 || videos.front().first.rendition) {
    return {};
  }
  for (const std::uint32_t height : lower_heights) {
    Job job = pinned_job(plan);
    VideoSettings& video = job.outputs[videos.front().first.output].video;
    video.width.reset();
    video.height = height;
    const auto smaller = height < videos.front().second.height ? replanned(plan, job) : std::nullopt;
    const std::string words = fmt::format("height {}", height);
    if (smaller && fits(*smaller, limits)) {
      return words;
    }
    if (const auto lower = smaller && combined.empty() ? fitted(*smaller, limits) : std::nullopt) {
      combined = new_values(lower->effective, {words});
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

Demand reservation_for(const Plan& memory, const Limits& limits) {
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

JobPlan nearest_fit(JobPlan plan, const Limits& limits, const UnplannedGrowth& rise) {
  const Limits room = rise.taken_from(limits);
  const auto shortfall = shortfall_of(plan.memory, room);
  if (!plan.job.fit || !shortfall || !plan.input.video || !initialise()) {
    return plan;
  }
  JobPlan lower = lowered(plan, room);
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
  const Bytes beyond = on_host ? rise.host : rise.device;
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

std::string settings_that_fit(const JobPlan& plan, const Limits& limits) {
  if (!plan.input.video || !initialise()) {
    return {};
  }
  JobPlan start = plan;
  start.effective.adjustments.clear();
  for (const Knob& knob : {lookahead_knob, async_depth_knob, threads_knob, ref_frames_knob}) {
    if (const auto lower = turned_down(start, knob, limits); lower && fits(*lower, limits)) {
      return new_values(lower->effective);
    }
  }
  const auto lower = fitted(start, limits);
  return lower ? new_values(lower->effective) : smaller_picture(start, limits);
}

}  // namespace tidepool::pipeline

namespace tidepool {

JobPlan fit_plan(JobPlan plan, const Limits& limits) {
  JobPlan lower = pipeline::nearest_fit(plan, limits);
  return pipeline::fits(lower, limits) ? std::move(lower) : std::move(plan);
}

}  // namespace tidepool
