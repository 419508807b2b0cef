#include "service/worker/local_job.h"

#include <tidepool/pipeline/session.h>

#include "service/pipeline/plan/fitting.h"
#include "service/queue/waiting.h"

namespace tidepool::jobs {
namespace {

/// A job waits for a floor, so it has stopped waiting once the floors that it holds are that large.
bool has_ended(const Error& wait, const BudgetSnapshot& now) {
  return !wait.shortfall || now.floors[domain_of(*wait.shortfall)] >= wait.shortfall->needed;
}

}  // namespace

Status planned_status(const JobPlan& plan, const Limits& limits, const UnplannedGrowth& growth) {
  Status status = Status::of(plan, pipeline::planned_memory(plan.memory, growth.taken_from(limits)));
  status.memory.add(growth);
  return status;
}

Result<> run_local_job(const Job& job, RunOptions options, pipeline::RunContext context,
                       const LocalJobCallbacks& callbacks) {
  const Budget budget = *options.budget;
  Status status;
  const auto report = [&](const auto& latest) {
    if (status.waits_for && has_ended(*status.waits_for, budget.snapshot())) {
      status.waits_for.reset();
    }
    status.update(latest);
    callbacks.on_status(status);
  };
  options.owns_process = true;
  options.on_progress = report;
  options.on_wait = [&](const Error& why) {
    status.waits_for = why;
    callbacks.on_status(status);
  };
  context.on_plan = [&](const JobPlan& plan, const UnplannedGrowth& growth) {
    const bool is_refit = status.effective && callbacks.on_refit;
    status = planned_status(plan, budget.limits(), growth);
    (is_refit ? callbacks.on_refit : callbacks.on_status)(status);
  };
  context.on_shortfall = [&](const Shortfall& shortfall) {
    status.memory.grow(shortfall);
    callbacks.on_status(status);
  };
  if (callbacks.on_publish) {
    context.on_publish = [&](const Report& last, const std::string& receipt) {
      Publication publication{status, receipt};
      publication.result.waits_for.reset();
      publication.result.update(last);
      return callbacks.on_publish(publication);
    };
  }
  return Session{job, std::move(options), std::move(context)}.result().map(report);
}

}  // namespace tidepool::jobs
