#include "service/jobs/worker/local.h"

#include "service/jobs/waiting.h"

namespace tidepool::jobs {
namespace {

/// A job waits for a floor, so it has stopped waiting once its floors come to that.
bool has_ended(const Error& wait, const BudgetSnapshot& now) {
  return !wait.shortfall || now.floors[domain_of(*wait.shortfall)] >= wait.shortfall->needed;
}

}  // namespace

Result<Assessment> assess(const Job& job, const Limits& limits, const std::stop_token& stop) {
  return plan_job(job, stop).map([&](JobPlan asked) {
    JobPlan plan = fit_plan(std::move(asked), limits);
    Result<> fit = check_fit(plan, limits);
    Demand planned = fit ? reservation_for(plan.memory, limits) : plan.memory.total();
    return Assessment{std::move(plan), std::move(fit), std::move(planned)};
  });
}

Result<> run_here(const Job& job, RunOptions options, const Workers::OnStatus& on_status) {
  const Budget budget = *options.budget;
  const Result<Assessment> assessment = assess(job, budget.limits(), options.stop);
  if (!assessment) {
    return fail(assessment.error());
  }
  Status status = Status::of(assessment->plan, assessment->planned);
  on_status(status);
  if (!assessment->fit) {
    return fail(with_holders(assessment->fit.error(), budget.snapshot()));
  }
  const auto report = [&](const auto& news) {
    const BudgetSnapshot now = budget.snapshot();
    status.memory.grow(now.peak_needed);
    if (status.waits_for && has_ended(*status.waits_for, now)) {
      status.waits_for.reset();
    }
    status.update(news);
    on_status(status);
  };
  options.on_progress = report;
  options.on_wait = [&](const Error& why) {
    status.waits_for = why;
    on_status(status);
  };
  options.owns_process = true;
  return run_job(assessment->plan, options).map(report);
}

}  // namespace tidepool::jobs
