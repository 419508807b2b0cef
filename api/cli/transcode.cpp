#include <fmt/core.h>

#include "api/cli/commands.h"
#include "api/cli/crash_report.h"
#include "api/cli/job_root.h"
#include "api/cli/terminal.h"
#include "service/jobs/forms.h"
#include "service/jobs/worker/local.h"
#include "service/jobs/worker/stop_signal.h"

namespace tidepool::cli {
namespace {

Result<RunOptions> run_options(const JobOptions& options, const std::stop_token& stop) {
  const auto timeout =
      options.wait_timeout ? wait_timeout_from(*options.wait_timeout) : RunOptions{}.wait_timeout;
  return timeout.and_then([&](std::chrono::milliseconds wait) {
    return budget_from(options.budget).map([&](const Budget& budget) {
      return RunOptions{.budget = budget, .wait_timeout = wait, .stop = stop};
    });
  });
}

Result<> run(const JobOptions& options, jobs::Record& record) {
  Result<Job> job = job_from(options);
  if (!job) {
    return fail(job.error());
  }
  record.request = std::move(*job);
  const Result<pipeline::Root> root = root_for(record.request);
  if (!root) {
    return fail(root.error());
  }
  const auto signal = jobs::StopSignal::watch({});
  if (!signal) {
    return fail(signal.error());
  }
  const Result<RunOptions> how = run_options(options, (*signal)->token());
  if (!how) {
    return fail(how.error());
  }
  record.start();
  const auto as_failed = [&](const Error& error) {
    jobs::Record failed = record;
    failed.finish(fail(error));
    return to_json(failed);
  };
  const CrashReport::Form form = options.json ? as_failed : CrashReport::Form{};
  CrashReport crash{form};
  ProgressLine line;
  const auto on_status = [&](const jobs::Status& status) {
    if (status.waits_for && !record.status.waits_for) {
      line.clear();
      say("tidepool: waiting for memory: " + status.waits_for->message);
    }
    record.status = status;
    crash.update(form);
    line.show(status.progress);
  };
  const auto on_rerun = [&](const Error& why) {
    line.clear();
    line = ProgressLine{};
    say("tidepool: starting again with lower settings: " + why.message);
    record.start();
  };
  const Result<> outcome = jobs::run_here(record.request, *how, on_status, on_rerun, {*root});
  line.clear();
  return outcome.map_error([&](const Error& error) {
    return jobs::with_limit_setter(error, how->budget->snapshot(), how->budget->stated_limits());
  });
}

void summarise(const jobs::Status& status) {
  for (const Report::File& file : status.outputs) {
    const std::string frames = file.frames == 0 ? "" : fmt::format("{} frames, ", file.frames);
    print_text(fmt::format("{}: {}{}\n", printable(file.path), frames, to_string(file.size)));
  }
  print_text(fmt::format("done in {:.1f} s on the {} engine\n",
                         std::chrono::duration<double>{status.progress.elapsed}.count(),
                         name_of(status.effective->engine)));
  const jobs::Memory& memory = status.memory;
  const auto use = [](const std::string& where, Bytes peak, Bytes planned) {
    return fmt::format("{} memory: {} at the peak, {} planned", where, to_string(peak), to_string(planned));
  };
  print_text(use("host", memory.host_peak(), memory.host.planned) + '\n');
  if (memory.gpu) {
    const std::optional<Bytes>& observed = memory.device.observed_peak;
    print_text(fmt::format("{}; {} accounted, {}\n",
                           use(memory.gpu->name(), memory.device_peak(), memory.device.planned),
                           to_string(memory.device.accounted_peak),
                           observed ? to_string(*observed) + " observed" : "real use not observable"));
  }
}

}  // namespace

Result<> transcode_command(const JobOptions& options) {
  jobs::Record record = jobs::Record::create({});
  Result<> outcome = run(options, record);
  record.finish(outcome);
  say_warnings(record.status.warnings);
  if (options.json) {
    print_json(to_json(record));
  } else if (outcome) {
    summarise(record.status);
  }
  return outcome;
}

}  // namespace tidepool::cli
