#include "service/pipeline/run/refit_loop.h"

#include <fmt/format.h>

#include "service/pipeline/heap.h"
#include "service/pipeline/plan/execution_plan.h"
#include "service/pipeline/plan/fitting.h"
#include "service/pipeline/plan/shortfall.h"
#include "service/pipeline/run/job_reservation.h"
#include "service/pipeline/spec/location.h"

namespace tidepool::pipeline {
namespace {

/// The floor that a plan needs once its stream has grown.
Demand floor_with_growth(const JobPlan& plan, const UnplannedGrowth& growth) {
  Demand floor;
  for (const auto& [domain, bytes] : plan.memory.floor()) {
    floor += Demand::only_in(domain, bytes + (domain.is_host() ? growth.host : growth.device));
  }
  return floor;
}

class RefitLoop {
 public:
  /// `options` must have a budget.
  RefitLoop(RunOptions options, const RunContext& context)
      : options_(std::move(options)),
        context_(context),
        budget_(*options_.budget),
        growth_(context.queued ? context.queued->growth : UnplannedGrowth{}) {}

  Result<Report> run(const Job& job) {
    const Result<ExecutionPlan> requested = plan_first_run(job);
    if (!requested) {
      return fail(requested.error());
    }
    bool outgrew_plan = false;
    for (std::uint32_t reruns = 0;; ++reruns) {
      const UnplannedGrowth known = growth_;
      Result<Report> outcome = outgrew_plan ? run_in_larger_floor() : run_once(options_);
      if (outcome || !outcome.error().shortfall) {
        return outcome;
      }
      note_shortfall(*outcome.error().shortfall);
      if (growth_ == known) {
        return outcome;
      }
      outgrew_plan = outcome.error().is(errc::over_budget);
      const Limits limits = budget_.limits();
      if (shortfall_of(plan_.memory, growth_.taken_from(limits))) {
        if (const Result<> lowered = refit(*requested, limits, outcome.error(), reruns < max_reruns);
            !lowered) {
          return fail(lowered.error());
        }
      } else if (!outgrew_plan || context_.queued || reruns == max_reruns) {
        return outcome;
      }
      if (context_.queued) {
        announce_plan();
        return outcome;
      }
      trim_heap();
      if (options_.on_restart) {
        options_.on_restart(outcome.error());
      }
      announce_plan();
    }
  }

 private:
  /// Sets `plan_`, and returns the plan for the settings that the job asked for.
  Result<ExecutionPlan> plan_first_run(const Job& job) {
    Result<ExecutionPlan> requested = probe_and_plan(job).and_then(execution_plan_of);
    trim_heap();
    return std::move(requested).and_then([&](ExecutionPlan plan) -> Result<ExecutionPlan> {
      const Limits limits = budget_.limits();
      // A queue has already fitted its job, and has reserved the floor of those settings.
      plan_ = context_.queued ? plan : nearest_fit(plan, limits);
      context_.on_plan(view_of(plan_), {});
      if (context_.queued) {
        plan_.job.fit = false;
        plan.effective.adjustments = context_.queued->adjustments;
      }
      if (const Result<> fit = check_fit(view_of(plan_), limits); !fit) {
        // The plan of a queued job can have grown since it was admitted, and lower settings may still fit.
        if (context_.queued && plan.job.fit && refit(plan, limits, fit.error(), true)) {
          announce_plan();
        }
        return fail(with_holders(fit.error(), budget_.snapshot()));
      }
      return plan;
    });
  }

  /// A probe that needs more than the usual room reserves it in the budget while it runs.
  Result<JobPlan> probe_and_plan(const Job& job) {
    return with_probe_room(budget_.limits().host, [&](Bytes room) {
      const auto plan = [&] {
        return plan_in(context_.root, job, options_.stop, {room, options_.owns_process}, {},
                       context_.saved_probe);
      };
      if (room == usual_probe_room) {
        return plan();
      }
      return budget_
          .reserve({"the probe of " + shown(job.input), {Domain::host(), probe_process_bytes + room}},
                   {options_.wait_timeout, options_.stop, options_.on_wait})
          .and_then([&](const Reservation& /*held*/) { return plan(); });
    });
  }

  Result<Report> run_once(RunOptions options) {
    options.on_progress = [this](const Progress& progress) {
      note_floor(progress.memory.floor);
      options_.on_progress(progress);
    };
    return run_in(context_, view_of(plan_), options);
  }

  /// Waits for the floor that an earlier run has shown the job to need, and runs the job within that.
  Result<Report> run_in_larger_floor() {
    const std::string name = holder_name_of(plan_.job);
    return budget_
        .reserve({name, floor_with_growth(plan_, growth_)},
                 {options_.wait_timeout, options_.stop, options_.on_wait})
        .and_then([&](const Reservation& floor) {
          RunOptions options = options_;
          options.budget = budget_.within_ticket(floor.ticket(), name);
          return run_once(std::move(options));
        });
  }

  void note_floor(const Demand& needed) {
    for (const auto& [domain, bytes] : plan_.memory.floor()) {
      Bytes& growth = domain.is_host() ? growth_.host : growth_.device;
      growth = std::max(growth, needed[domain] - bytes);
    }
  }

  void note_shortfall(const Shortfall& shortfall) {
    const Demand floor = floor_with_growth(plan_, growth_);
    for (const auto& [domain, bytes] : floor) {
      if (domain.name() == shortfall.domain) {
        note_floor(floor + Demand{domain, shortfall.needed - bytes});
      }
    }
    if (context_.on_shortfall) {
      context_.on_shortfall(shortfall);
    }
  }

  /// Lowers the settings of a job whose stream needs more than `limits`. If the job does not allow that, or
  /// no settings are low enough, this fails with `cause` and adds advice to it.
  Result<> refit(const ExecutionPlan& requested, const Limits& limits, Error cause, bool has_reruns_left) {
    const Limits room = growth_.taken_from(limits);
    const bool may_lower = requested.job.fit && has_reruns_left;
    if (may_lower) {
      plan_ = nearest_fit(requested, limits, growth_);
    }
    std::optional<Shortfall> left = shortfall_of(plan_.memory, room);
    if (!left) {
      return {};
    }
    if (const std::string settings = settings_that_fit(plan_, room); !settings.empty()) {
      add_sentence(cause.message, fmt::format("It would fit with {}.", settings));
    }
    if (may_lower) {
      const bool on_host = left->domain == Domain::host().name();
      cause.shortfall = {left->domain, left->needed + (on_host ? growth_.host : growth_.device),
                         on_host ? limits.host : limits.device};
      const std::string lowest = fitted_settings(plan_.effective);
      add_sentence(
          cause.message,
          fmt::format("{} the job needs {} bytes ({}) of {} memory.",
                      lowest.empty() ? "Fitting finds nothing to lower, and"
                                     : fmt::format("Even when fitted with {},", lowest),
                      cause.shortfall->needed.count(), to_string(cause.shortfall->needed), left->domain));
    }
    return fail(std::move(cause));
  }

  void announce_plan() const { context_.on_plan(view_of(plan_), growth_); }

  /// The heap that malloc keeps from a probe or an earlier run would be charged to the next run as unplanned.
  void trim_heap() const {
    if (options_.owns_process) {
      release_free_heap();
    }
  }

  const RunOptions options_;
  const RunContext& context_;
  Budget budget_;
  ExecutionPlan plan_;
  UnplannedGrowth growth_;
};

}  // namespace

Result<Report> run_with_refits(const Job& job, RunOptions options, const RunContext& context) {
  if (!options.budget) {
    options.budget.emplace(Limits::automatic());
  }
  return RefitLoop{std::move(options), context}.run(job);
}

}  // namespace tidepool::pipeline
