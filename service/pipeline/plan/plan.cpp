#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <tidepool/pipeline/plan.h>

#include "service/pipeline/plan/execution_plan.h"
#include "service/pipeline/plan/fitting.h"
#include "service/pipeline/plan/saved_probe.h"
#include "service/pipeline/run_context.h"
#include "service/pipeline/spec/location.h"

namespace tidepool {
namespace {

constexpr std::size_t most_terms_named = 4;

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
    const std::array need{Need{term.stage, term.reason, term.frames}};
    const std::string what = term.frames > 0 ? describe(need) : term.stage + " " + term.reason;
    text += fmt::format("{}{} ({})", text.empty() ? "" : ", ", what, to_string(term.bytes));
  }
  return text;
}

/// `settings` are ones that would fit, if there are any. The message begins with `lead`.
tl::unexpected<Error> refusal(const JobPlan& plan, const Shortfall& shortfall, const std::string& settings,
                              const std::string& lead = {}) {
  // Domains compare by name, so this matches the host too.
  const Bytes outside_pools = plan.memory.sum(Term::Kind::overhead)[Domain::gpu(shortfall.domain, false)];
  auto refused = fail(
      errc::budget_too_small,
      fmt::format(
          "{}the job needs {} bytes ({}) of {} memory, but the budget is {} bytes ({}). Of that need, {} is "
          "outside the pools. The largest terms are {}. It would fit with {}a budget of {}MiB.",
          lead, shortfall.needed.count(), to_string(shortfall.needed), shortfall.domain,
          shortfall.available.count(), to_string(shortfall.available), to_string(outside_pools),
          largest_terms(plan.memory, shortfall.domain), settings.empty() ? "" : settings + ", or with ",
          shortfall.needed.rounded_up(mib(1)).count() / mib(1).count()));
  refused.value().shortfall = shortfall;
  return refused;
}

}  // namespace

Result<JobPlan> plan_job(const Job& job, const std::stop_token& stop) {
  return pipeline::with_probe_room(Bytes::overflow(),
                                   [&](Bytes room) { return pipeline::plan_in({}, job, stop, {room}); });
}

Result<JobPlan> pipeline::plan_in(const Root& root, const Job& job, const std::stop_token& stop,
                                  const ProbeLimit& limit, const std::optional<FitTarget>& target,
                                  SavedProbe* saved) {
  return validate(job)
      .and_then([&] { return probe_inputs(root, job, stop, limit, saved); })
      .and_then([&](const MediaInfo& input) { return make_execution_plan(job, input); })
      .map([&](ExecutionPlan plan) {
        return view_of(target ? nearest_fit(std::move(plan), target->limits, target->growth)
                              : std::move(plan));
      });
}

Result<> check_fit(const JobPlan& plan, const Limits& limits) {
  using namespace pipeline;
  const auto shortfall = shortfall_of(plan.memory, limits);
  if (!shortfall) {
    return {};
  }
  const Result<ExecutionPlan> whole = execution_plan_of(plan);
  if (!whole) {
    return refusal(plan, *shortfall, {});
  }
  if (plan.job.fit) {
    const ExecutionPlan lowest = nearest_fit(*whole, limits);
    if (const auto left = shortfall_of(lowest.memory, limits)) {
      const std::string settings = fitted_settings(lowest.effective);
      return refusal(lowest, *left, settings_that_fit(lowest, limits),
                     settings.empty() ? "fitting finds nothing to lower, and "
                                      : fmt::format("even when fitted with {}, ", settings));
    }
  }
  return refusal(plan, *shortfall, settings_that_fit(*whole, limits));
}

}  // namespace tidepool
