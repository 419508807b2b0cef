#include "api/cli/local/commands.h"

#include <algorithm>

#include <fmt/format.h>
#include <unistd.h>

#include "api/cli/local/views.h"
#include "api/cli/options/flag_names.h"
#include "api/cli/options/flag_values.h"
#include "api/cli/options/job_options.h"
#include "api/cli/options/presets.h"
#include "api/cli/output/crash_report.h"
#include "api/cli/output/progress.h"
#include "api/cli/output/streams.h"
#include "api/cli/output/summary.h"
#include "api/cli/output/table.h"
#include "api/cli/settings/settings.h"
#include "service/pipeline/plan/fitting.h"
#include "service/pipeline/run_context.h"
#include "service/pipeline/spec/location.h"
#include "service/queue/errors.h"
#include "service/queue/forms.h"
#include "service/wire/conversions.h"
#include "service/worker/local_job.h"
#include "service/worker/remote_module.h"
#include "service/worker/stop_signal.h"

namespace tidepool::cli {
namespace {

/// The root from which a command opens a job's paths. For a job with a URL, this reads the service's settings
/// from the environment and from the file that `TIDEPOOL_CONFIG` names, so call it before there is a second
/// thread.
Result<pipeline::Root> root_for(const Job& job) {
  if (!pipeline::has_urls(job)) {
    return pipeline::Root{};
  }
  return load_remote_settings(take_environment()).and_then([](const ServiceSettings& settings) {
    return jobs::with_remote({}, settings.remote).map_error([&](Error error) {
      const std::string setting = std::exchange(error.field, {});
      return settings.blame(setting, std::move(error));
    });
  });
}

Result<RunOptions> run_options(const CommandLine& line, const std::stop_token& stop) {
  const auto timeout =
      line.wait_timeout ? duration_from("--wait-timeout", *line.wait_timeout) : RunOptions{}.wait_timeout;
  return timeout.and_then([&](std::chrono::milliseconds wait) {
    return budget_from(line.budget).map([&](const Budget& budget) {
      return RunOptions{.budget = budget, .wait_timeout = wait, .stop = stop};
    });
  });
}

Result<> run_transcode(const CommandLine& line, jobs::Record& record) {
  Result<Job> job = job_from(line.job);
  if (!job) {
    return fail(job.error());
  }
  record.request = std::move(*job);
  if (std::error_code ignored; std::filesystem::is_directory(record.request.input, ignored)) {
    return fail(errc::input_unreadable,
                fmt::format("'{}' is a folder; `tidepool batch` converts the files in one",
                            record.request.input.native()),
                "/input");
  }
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
  ProgressLine progress{line.quiet ? nullptr : stderr};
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

Result<MediaInfo> probe_input(const CommandLine& line) {
  if (line.job.files.size() != 1) {
    return fail(errc::invalid_setting, "give one file to probe");
  }
  const Job job{.input = line.job.files.front()};
  const CrashReport crash{line.json ? error_json : CrashReport::ErrorJson{}};
  return pipeline::Location{job.input}
      .validate_as_input()
      .and_then([&] { return root_for(job); })
      .and_then([&](const pipeline::Root& root) {
        return pipeline::with_probe_room(Bytes::overflow(), [&](Bytes room) {
          return pipeline::probe_in(root, job.input, {}, {room, true});
        });
      });
}

auto as_member(const char* name) {
  return [name](const auto& list) { return wire::json::object{{name, wire::to_json(list)}}; };
}

std::string preset_table(const wire::Presets& presets) {
  Table table{{Table::Column::left, Table::Column::wrap}};
  for (const auto& [name, preset] : presets) {
    table.add_row({name, preset.description});
  }
  return table.text(width_for(STDOUT_FILENO, any_width));
}

}  // namespace

Result<> transcode_command(const CommandLine& line) {
  jobs::Record record = jobs::Record::create({});
  Result<> outcome = run_transcode(line, record).map_error([&](const Error& error) {
    return in_flag_terms(error, line.job);
  });
  record.finish(outcome);
  say_warnings(in_flag_terms(record.status.warnings, line.job));
  if (line.json) {
    print_json(to_json(record));
  } else if (outcome && !line.quiet) {
    print_text(summary_of(record.status, name_of(record.status.effective->engine)));
  }
  return outcome;
}

Result<> plan_command(const CommandLine& line) {
  const Result<BudgetView> budget = budget_to_plan_for(line.budget);
  const auto explain = [&](const Error& error) { return in_flag_terms(error, line.job); };
  Result<> fit;
  const Result<JobPlan> plan =
      budget
          .and_then([&](const BudgetView& view) {
            return job_from(line.job).and_then([&](const Job& job) {
              const CrashReport crash{line.json ? error_json : CrashReport::ErrorJson{}};
              return check_outputs_differ(line.job)
                  .and_then([&] { return root_for(job); })
                  .and_then([&](const pipeline::Root& root) {
                    return pipeline::with_probe_room(view.limits().host, [&](Bytes room) {
                      return pipeline::plan_in(root, job, {}, {room, true},
                                               pipeline::FitTarget{view.limits()});
                    });
                  })
                  .map([&](JobPlan fitted) {
                    fit = check_fit(fitted, view.limits()).map_error([&](const Error& error) {
                      return explain(jobs::with_limit_setter(error, view.now, view.given));
                    });
                    fitted.job = job;  // The user sees the job as they asked for it, not as it was fitted.
                    return fitted;
                  });
            });
          })
          .map_error(explain);
  if (plan) {
    say_warnings(in_flag_terms(plan->warnings, line.job));
  }
  const auto as_json = [&](const JobPlan& made) {
    return jobs::plan_json(made, pipeline::planned_memory(made.memory, budget->limits()), fit);
  };
  const auto as_text = [&](const JobPlan& made) {
    return line.quiet ? ""
                      : plan_table(made, pipeline::planned_memory(made.memory, budget->limits()),
                                   budget->limits(), width_for(STDOUT_FILENO));
  };
  return print_result(plan, line.json, as_json, as_text).and_then([&] { return fit; });
}

Result<> probe_command(const CommandLine& line) {
  return print_result(
      probe_input(line), line.json, [](const MediaInfo& media) { return wire::to_json(media); },
      [](const MediaInfo& media) { return media_table(media, width_for(STDOUT_FILENO, any_width)); });
}

Result<> devices_command(const CommandLine& line) {
  const Result<std::vector<Device>> devices = [&] {
    const CrashReport crash{line.json ? error_json : CrashReport::ErrorJson{}};
    return list_devices();
  }();
  return print_result(devices, line.json, as_member("devices"), device_table);
}

Result<> presets_command(const CommandLine& line) {
  return print_result(presets_from(line.job.presets_dir), line.json, as_member("presets"), preset_table);
}

}  // namespace tidepool::cli
