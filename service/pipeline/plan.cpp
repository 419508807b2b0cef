#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <tidepool/pipeline/plan.h>

#include "service/pipeline/blueprint.h"

namespace tidepool {
namespace {

constexpr std::size_t most_terms_named = 4;

std::optional<Shortfall> shortfall_of(const Plan& memory, const Limits& limits) {
  for (const auto& [domain, bytes] : memory.floor()) {
    if (bytes > limits.of(domain)) {
      return Shortfall{domain.name(), bytes, limits.of(domain)};
    }
  }
  return std::nullopt;
}

std::string largest_terms(const Plan& memory, const std::string& domain) {
  std::vector<Term> terms = memory.terms;
  std::erase_if(terms, [&](const Term& term) {
    const bool counts = term.domain.name() == domain || (domain == "host" && term.domain.is_integrated());
    return !counts || term.kind == Term::Kind::headroom;
  });
  std::ranges::sort(terms, std::greater{}, &Term::bytes);
  terms.resize(std::min(terms.size(), most_terms_named));
  std::string text;
  for (const Term& term : terms) {
    const std::string what = term.frames > 0
                                 ? describe(std::array{Need{term.stage, term.reason, term.frames}})
                                 : term.stage + " " + term.reason;
    text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", what, to_string(term.bytes));
  }
  return text;
}

bool fits_with(const JobPlan& plan, const VideoSettings& video, const Limits& limits) {
  Job job = pipeline::pinned_job(plan);
  job.outputs.front().video = video;
  const auto blueprint = pipeline::make_blueprint(job, plan.input);
  return blueprint && !shortfall_of(blueprint->plan.memory, limits);
}

/// One change that brings the job within the limits, trying first what costs the least quality.
std::optional<std::string> setting_that_fits(const JobPlan& plan, const Limits& limits) {
  if (!plan.input.video) {
    return std::nullopt;
  }
  using Member = std::optional<std::uint32_t> VideoSettings::*;
  constexpr std::array<std::tuple<const char*, Member, std::uint32_t>, 4> levers{
      {{"lookahead", &VideoSettings::lookahead, 0},
       {"async_depth", &VideoSettings::async_depth, 1},
       {"threads", &VideoSettings::threads, 1},
       {"ref_frames", &VideoSettings::ref_frames, 1}}};
  const VideoSettings& asked = plan.job.outputs.front().video;
  const VideoSettings& effective = plan.effective.video.front();
  for (const auto& [name, member, least] : levers) {
    VideoSettings trial = asked;
    for (std::uint32_t value = (effective.*member).value_or(0); value-- > least;) {
      trial.*member = value;
      if (fits_with(plan, trial, limits)) {
        return fmt::format("{} {}", name, value);
      }
    }
  }
  for (const std::uint32_t height : {1440U, 1080U, 720U, 480U, 360U, 240U}) {
    VideoSettings trial = asked;
    trial.width.reset();
    trial.height = height;
    if (height < effective.height && fits_with(plan, trial, limits)) {
      return fmt::format("height {}", height);
    }
  }
  return std::nullopt;
}

}  // namespace

Result<JobPlan> plan_job(const Job& job, const std::stop_token& stop) {
  return validate(job)
      .and_then([&] { return probe(job.input, stop); })
      .and_then([&](const MediaInfo& input) { return pipeline::make_blueprint(job, input); })
      .map([](pipeline::Blueprint blueprint) { return std::move(blueprint.plan); });
}

Result<> check_fit(const JobPlan& plan, const Limits& limits) {
  const auto shortfall = shortfall_of(plan.memory, limits);
  if (!shortfall) {
    return {};
  }
  const auto setting = pipeline::initialise() ? setting_that_fits(plan, limits) : std::nullopt;
  auto refusal =
      fail(errc::budget_too_small,
           fmt::format("the job needs {} bytes ({}) of {} memory, but the budget is {} bytes ({}). The "
                       "largest terms are {}. "
                       "It would fit with {}a budget of {}MiB.",
                       shortfall->needed.count(), to_string(shortfall->needed), shortfall->domain,
                       shortfall->available.count(), to_string(shortfall->available),
                       largest_terms(plan.memory, shortfall->domain), setting ? *setting + ", or with " : "",
                       shortfall->needed.rounded_up(mib(1)).count() / mib(1).count()));
  refusal.value().shortfall = shortfall;
  return refusal;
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

}  // namespace tidepool
