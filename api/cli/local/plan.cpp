#include <algorithm>

#include <unistd.h>

#include "api/cli/local/commands.h"
#include "api/cli/local/job_root.h"
#include "api/cli/local/plan_table.h"
#include "api/cli/options/output_files.h"
#include "api/cli/output/crash_report.h"
#include "api/cli/output/streams.h"
#include "api/cli/output/terminal.h"
#include "service/queue/forms.h"
#include "service/worker/local.h"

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

/// Planning states nothing in a named budget, since that would lower it for the others.
Result<BudgetView> budget_to_plan_for(const BudgetOptions& options) {
  return limits_from(options).and_then([&](const StatedLimits& given) {
    return budget_from(options.name ? BudgetOptions{.name = options.name} : options)
        .map([&](const Budget& budget) { return BudgetView{budget.snapshot(), given}; });
  });
}

}  // namespace

Result<> plan_command(const CommandLine& line) {
  const Result<BudgetView> budget = budget_to_plan_for(line.budget);
  const Result<jobs::Assessment> found = budget.and_then([&](const BudgetView& view) {
    return job_from(line.job).and_then([&](const Job& job) {
      const CrashReport crash{line.json ? error_json : CrashReport::Form{}};
      return check_outputs_differ(line.job)
          .and_then([&] { return root_for(job); })
          .and_then([&](const pipeline::Root& root) {
            return pipeline::with_probe_room(view.limits().host, [&](Bytes room) {
              return jobs::assess(job, view.limits(), room, {}, root);
            });
          })
          .map([&](jobs::Assessment assessment) {
            assessment.plan.job = job;  // As it was asked for, not as it was fitted.
            assessment.fit = assessment.fit.map_error(
                [&](const Error& error) { return jobs::with_limit_setter(error, view.now, view.given); });
            return assessment;
          });
    });
  });
  if (found) {
    say_warnings(found->plan.warnings);
  }
  const auto as_json = [](const jobs::Assessment& all) {
    return jobs::plan_json(all.plan, all.planned, all.fit);
  };
  const auto as_text = [&](const jobs::Assessment& all) {
    return plan_table(all.plan, all.planned, budget->limits(), width_for(STDOUT_FILENO));
  };
  return print_result(found, line.json, as_json, as_text).and_then([&] { return found->fit; });
}

}  // namespace tidepool::cli
