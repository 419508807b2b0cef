#include "service/jobs/worker/local.h"

namespace tidepool::jobs {

Result<Assessment> assess(const Job& job, const Limits& limits, const std::stop_token& stop) {
  return plan_job(job, stop).map([&](JobPlan plan) {
    Result<> fit = check_fit(plan, limits);
    Demand planned = fit ? reservation_for(plan.memory, limits) : plan.memory.total();
    return Assessment{std::move(plan), std::move(fit), std::move(planned)};
  });
}

Result<> run_here(const Job& job, const Limits& limits, const std::stop_token& stop,
                  const Workers::OnStatus& on_status) {
  const Result<Assessment> assessment = assess(job, limits, stop);
  if (!assessment) {
    return fail(assessment.error());
  }
  Status status = Status::of(assessment->plan, assessment->planned);
  on_status(status);
  if (!assessment->fit) {
    return assessment->fit;
  }
  const auto report = [&](const auto& news) {
    status.update(news);
    on_status(status);
  };
  return run_job(assessment->plan, {.budget = Budget{limits}, .stop = stop, .on_progress = report})
      .map(report);
}

}  // namespace tidepool::jobs
