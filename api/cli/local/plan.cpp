#include <algorithm>

#include <unistd.h>

#include "api/cli/local/commands.h"
#include "api/cli/local/job_root.h"
#include "api/cli/local/plan_table.h"
#include "api/cli/options/output_files.h"
#include "api/cli/output/crash_report.h"
#include "api/cli/output/streams.h"
#include "api/cli/output/terminal.h"
#include "service/pipeline/plan/fitting.h"
#include "service/pipeline/run_context.h"
#include "service/queue/forms.h"

namespace tidepool::cli {
namespace {

struct BudgetView {
  BudgetSnapshot now;
  StatedLimits given;

  [[nodiscard]] Limits limits() const {
    return {std::min(now.limits.host, given.host.value_or(now.limits.host)),
            std::min(now.limits.device, given.device.value_or(now.limits.device))};
  }
};

/// Planning sets no limit in a named budget, because that would lower the limit for its other members.
Result<BudgetView> budget_to_plan_for(const BudgetOptions& options) {
  return limits_from(options).and_then([&](const StatedLimits& given) {
    return budget_from(options.name ? BudgetOptions{.name = options.name} : options)
        .map([&](const Budget& budget) { return BudgetView{budget.snapshot(), given}; });
  });
}

}  // namespace

Result<> plan_command(const CommandLine& line) {
  const Result<BudgetView> budget = budget_to_plan_for(line.budget);
  Result<> fit;
  const Result<JobPlan> plan = budget.and_then([&](const BudgetView& view) {
    return job_from(line.job).and_then([&](const Job& job) {
      const CrashReport crash{line.json ? error_json : CrashReport::ErrorJson{}};
      return check_outputs_differ(line.job)
          .and_then([&] { return root_for(job); })
          .and_then([&](const pipeline::Root& root) {
            return pipeline::with_probe_room(view.limits().host, [&](Bytes room) {
              return pipeline::plan_in(root, job, {}, {room, true}, pipeline::FitTarget{view.limits()});
            });
          })
          .map([&](JobPlan fitted) {
            fit = check_fit(fitted, view.limits()).map_error([&](const Error& error) {
              return jobs::with_limit_setter(error, view.now, view.given);
            });
            fitted.job = job;  // The user sees the job as they asked for it, not as it was fitted.
            return fitted;
          });
    });
  });
  if (plan) {
    say_warnings(plan->warnings);
  }
  const auto as_json = [&](const JobPlan& made) {
    return jobs::plan_json(made, pipeline::planned_memory(made.memory, budget->limits()), fit);
  };
  const auto as_text = [&](const JobPlan& made) {
    return plan_table(made, pipeline::planned_memory(made.memory, budget->limits()), budget->limits(),
                      width_for(STDOUT_FILENO));
  };
  return print_result(plan, line.json, as_json, as_text).and_then([&] { return fit; });
}

}  // namespace tidepool::cli
