#include "api/cli/local/commands.h"
#include "api/cli/local/job_root.h"
#include "api/cli/options/flag_values.h"
#include "api/cli/options/output_files.h"
#include "api/cli/output/crash_report.h"
#include "api/cli/output/progress.h"
#include "api/cli/output/streams.h"
#include "service/queue/forms.h"
#include "service/worker/local_job.h"
#include "service/worker/stop_signal.h"

namespace tidepool::cli {
namespace {

Result<RunOptions> run_options(const CommandLine& line, const std::stop_token& stop) {
  const auto timeout =
      line.wait_timeout ? duration_from("--wait-timeout", *line.wait_timeout) : RunOptions{}.wait_timeout;
  return timeout.and_then([&](std::chrono::milliseconds wait) {
    return budget_from(line.budget).map([&](const Budget& budget) {
      return RunOptions{.budget = budget, .wait_timeout = wait, .stop = stop};
    });
  });
}

Result<> run(const CommandLine& line, jobs::Record& record) {
  Result<Job> job = job_from(line.job);
  if (!job) {
    return fail(job.error());
  }
  record.request = std::move(*job);
  const Result<pipeline::Root> root =
      check_outputs_differ(line.job).and_then([&] { return root_for(record.request); });
  if (!root) {
    return fail(root.error());
  }
  const auto signal = jobs::StopSignal::watch({});
  if (!signal) {
    return fail(signal.error());
  }
  Result<RunOptions> how = run_options(line, (*signal)->token());
  if (!how) {
    return fail(how.error());
  }
  record.start();
  const auto as_failed = [&](const Error& error) {
    jobs::Record failed = record;
    failed.finish(fail(error));
    return to_json(failed);
  };
  const CrashReport::ErrorJson form = line.json ? as_failed : CrashReport::ErrorJson{};
  CrashReport crash{form};
  ProgressLine progress;
  // Close the progress line at once, because a second Ctrl-C ends the process immediately.
  const std::stop_callback tidy{how->stop, [&] { progress.close(); }};
  const auto on_status = [&](const jobs::Status& status) {
    if (status.waits_for && !record.status.waits_for) {
      progress.note("waiting for memory: " + status.waits_for->message);
    }
    record.status = status;
    crash.update(form);
    progress.show(status);
  };
  how->on_restart = [&](const Error& why) {
    progress.note((why.is(errc::over_budget) ? "starting again: " : "starting again with lower settings: ") +
                  why.message);
    record.start();
  };
  const Result<> outcome = jobs::run_local_job(record.request, *how, {*root}, {on_status});
  return outcome.map_error([&](const Error& error) {
    return jobs::with_limit_setter(error, how->budget->snapshot(), how->budget->stated_limits());
  });
}

}  // namespace

Result<> transcode_command(const CommandLine& line) {
  jobs::Record record = jobs::Record::create({});
  Result<> outcome = run(line, record).map_error([&](const Error& error) {
    return explain_existing_output(error, line.job);
  });
  record.finish(outcome);
  say_warnings(record.status.warnings);
  if (line.json) {
    print_json(to_json(record));
  } else if (outcome) {
    print_text(summary_of(record.status, name_of(record.status.effective->engine)));
  }
  return outcome;
}

}  // namespace tidepool::cli
