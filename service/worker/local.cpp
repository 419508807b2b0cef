#include "service/worker/local.h"

#include <fmt/format.h>
#include <malloc.h>

#include "service/queue/waiting.h"

namespace tidepool::jobs {
namespace {

/// A job waits for a floor, so it has stopped waiting once its floors come to that.
bool has_ended(const Error& wait, const BudgetSnapshot& now) {
  return !wait.shortfall || now.floors[domain_of(*wait.shortfall)] >= wait.shortfall->needed;
}

Assessment assess_plan(JobPlan asked, const Limits& limits) {
  JobPlan plan = pipeline::nearest_fit(std::move(asked), limits);
  Result<> fit = check_fit(plan, limits);
  Demand planned = fit ? pipeline::reservation_for(plan.memory, limits) : plan.memory.total();
  return {std::move(plan), std::move(fit), std::move(planned)};
}

/// Keeps `status` up to date. A run that falls short leaves the floor that it needed there.
Result<> run_once(const JobPlan& plan, RunOptions options, const Keeping& keeping, Status& status,
                  const Workers::OnStatus& on_status) {
  const Budget budget = *options.budget;
  const auto report = [&](const auto& news) {
    if (status.waits_for && has_ended(*status.waits_for, budget.snapshot())) {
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
  pipeline::RunContext custody{keeping.root, keeping.job_id};
  if (keeping.on_publish) {
    custody.on_publish = [&](const Report& last, const std::string& receipt) {
      Publication publication{status, receipt};
      publication.result.waits_for.reset();
      publication.result.update(last);
      return keeping.on_publish(publication);
    };
  }
  Result<> outcome = pipeline::run_in(custody, plan, options).map(report);
  if (!outcome && outcome.error().shortfall) {
    status.memory.grow(*outcome.error().shortfall);
    on_status(status);
  }
  return outcome;
}

/// Waits for the floor that an earlier run has shown the job to need, and runs it within that.
Result<> run_in_larger_floor(const JobPlan& plan, RunOptions options, const Keeping& keeping, Status& status,
                             const Workers::OnStatus& on_status) {
  const std::string name = "the job for " + plan.job.outputs.front().path.filename().string();
  const auto on_wait = [&](const Error& why) {
    status.waits_for = why;
    on_status(status);
  };
  return options.budget->reserve({name, status.memory.floor()}, {options.wait_timeout, options.stop, on_wait})
      .and_then([&](const Reservation& floor) {
        status.waits_for.reset();
        options.budget = options.budget->within_ticket(floor.ticket(), name);
        return run_once(plan, std::move(options), keeping, status, on_status);
      });
}

Error with_advice(Error error, const JobPlan& plan, const Limits& room) {
  if (const std::string settings = pipeline::settings_that_fit(plan, room); !settings.empty()) {
    add_sentence(error.message, fmt::format("It would fit with {}.", settings));
  }
  return error;
}

/// For a job whose stream needs more than `limits`: lowers its settings if it `may`, or fails with advice.
Result<> refit(const JobPlan& asked, const Error& cause, bool may, const Limits& limits, Fitted& now) {
  const UnplannedGrowth rise = now.status.memory.rise();
  if (!may) {
    return fail(with_advice(cause, now.plan, rise.taken_from(limits)));
  }
  now = fit_to_stream(asked, limits, rise);
  now.status.memory.add(rise);
  if (!now.status.memory.fits(limits)) {
    return fail(beyond_fitting(with_advice(cause, now.plan, rise.taken_from(limits)), now.status, limits));
  }
  return {};
}

}  // namespace

Result<Assessment> assess(const Job& job, const Limits& limits, Bytes room, const std::stop_token& stop,
                          const pipeline::Root& root) {
  return pipeline::plan_in(root, job, stop, {room, true}).map([&](JobPlan asked) {
    return assess_plan(std::move(asked), limits);
  });
}

Fitted fit_to_stream(JobPlan asked, const Limits& limits, const UnplannedGrowth& rise) {
  JobPlan plan = pipeline::nearest_fit(std::move(asked), limits, rise);
  Status status = Status::of(plan, pipeline::reservation_for(plan.memory, rise.taken_from(limits)));
  return {std::move(plan), std::move(status)};
}

Result<> run_here(const Job& job, const RunOptions& options, const Workers::OnStatus& on_status,
                  const std::function<void(const Error& why)>& on_rerun, const Keeping& keeping) {
  const Budget& budget = *options.budget;
  RunOptions planning = options;
  planning.owns_process = true;
  const Result<JobPlan> asked = pipeline::plan_within_budget(keeping.root, job, planning);
  // What the allocator keeps of the probe would be charged to the run as unplanned.
  ::malloc_trim(0);
  if (!asked) {
    return fail(asked.error());
  }
  const Assessment first = assess_plan(*asked, budget.limits());
  Fitted now{first.plan, Status::of(first.plan, first.planned)};
  on_status(now.status);
  if (!first.fit) {
    return fail(with_holders(first.fit.error(), budget.snapshot()));
  }
  bool outgrew = false;
  for (std::uint32_t reruns = 0;; ++reruns) {
    const UnplannedGrowth known = now.status.memory.rise();
    Result<> outcome =
        (outgrew ? run_in_larger_floor : run_once)(now.plan, options, keeping, now.status, on_status);
    const Limits limits = budget.limits();
    const UnplannedGrowth rise = now.status.memory.rise();
    if (outcome || !outcome.error().shortfall || rise == known) {
      return outcome;
    }
    outgrew = outcome.error().is(errc::over_budget);
    if (now.status.memory.fits(limits)) {
      // A worker's job goes back to the service's queue.
      if (!outgrew || !keeping.job_id.empty() || reruns == most_reruns) {
        return outcome;
      }
    } else if (Result<> lowered =
                   refit(*asked, outcome.error(), job.fit && reruns < most_reruns, limits, now);
               !lowered) {
      return lowered;
    }
    // What the allocator keeps of the last run would be charged to the next as unplanned.
    ::malloc_trim(0);
    if (on_rerun) {
      on_rerun(outcome.error());
    }
    on_status(now.status);
  }
}

}  // namespace tidepool::jobs
