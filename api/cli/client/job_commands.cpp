#include <cstdio>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "api/cli/client/commands.h"
#include "api/cli/client/errors.h"
#include "api/cli/client/service.h"
#include "api/cli/client/views.h"
#include "api/cli/options/flag_values.h"
#include "api/cli/options/job_options.h"
#include "api/cli/output/progress.h"
#include "api/cli/output/streams.h"
#include "api/cli/output/text.h"
#include "service/queue/errors.h"
#include "service/wire/conversions.h"
#include "service/worker/stop_signal.h"

namespace tidepool::cli {
namespace {

namespace json = wire::json;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds poll_interval{250};

Result<> poll_until_final(Service& service, RemoteJob& job, const std::stop_token& stop) {
  ProgressLine progress;
  std::string told_wait;
  bool failing = false;
  Clock::time_point failing_since;
  while (!is_final(job.state)) {
    if (job.waits_for != told_wait && !job.waits_for.empty()) {
      progress.note("waiting: " + job.why_it_waits);
    }
    told_wait = job.waits_for;
    if (job.state == jobs::State::running && !failing) {
      progress.show(job.status);
    }
    std::this_thread::sleep_for(poll_interval);
    if (!failing) {
      failing_since = Clock::now();
    }
    Result<RemoteJob> latest = service.job(job.id);
    if (latest) {
      job = std::move(*latest);
      failing = false;
    }
    if (stop.stop_requested() && !is_final(job.state)) {
      return fail(errc::interrupted, fmt::format("the job goes on; `tidepool cancel {}` stops it", job.id));
    }
    if (latest) {
      continue;
    }
    if (!latest.error().retryable || Clock::now() - failing_since >= service.timeout()) {
      return fail(latest.error());
    }
    if (!std::exchange(failing, true)) {
      progress.note("trying again: " + latest.error().message);
    }
  }
  return job.error ? fail(*job.error) : Result<>{};
}

/// Shows a job's progress until it ends, and keeps `job` up to date. It gives the job's own outcome, or
/// `interrupted` after Ctrl-C. Jobs outlast a restart of their service, so an unreachable service is tried
/// again for as long as a request may take. Call it before there is a second thread.
Result<> follow(Service& service, RemoteJob& job) {
  return jobs::StopSignal::watch({}).and_then([&](const auto& signal) {
    service.stop_on(signal->token());
    return poll_until_final(service, job, signal->token());
  });
}

const json::value& form_of(const RemoteJob& job) { return job.form; }

std::string id_line(const RemoteJob& job) { return printable(job.id) + '\n'; }

/// Prints the same summary and gives the same outcome as `tidepool transcode`.
Result<> wait_for(Service& service, RemoteJob job, bool as_json) {
  Result<> outcome = follow(service, job);
  say_warnings(job.status.warnings);
  if (as_json) {
    print_json(job.form);
  } else if (outcome) {
    print_text(summary_of(job.status, job.engine));
  }
  return outcome;
}

Result<RemoteJob> send_job(Service& service, const CommandLine& line) {
  return check_outputs_differ(line.job)
      .and_then([&] { return submission_from(line.job, [&] { return service.presets(); }); })
      .and_then([&](const jobs::Submission& submission) {
        return service.submit(submission, line.idempotency_key);
      });
}

Result<std::size_t> most_to_list(const CommandLine& line) {
  if (line.wait) {
    return fail(errc::invalid_setting, "--wait needs a job's ID");
  }
  if (line.list.all && line.list.limit) {
    return fail(errc::invalid_setting, "give --all or --limit, not both");
  }
  return line.list.all ? ~std::size_t{} : count_from("--limit", line.list.limit.value_or(default_list_limit));
}

Result<> list_jobs(const CommandLine& line) {
  const Result<JobPage> page = most_to_list(line).and_then([&](std::size_t most) {
    return Service::locate(line.service).and_then([&](Service service) {
      return service.list(line.list, most, line.json);
    });
  });
  const auto as_json = [](const JobPage& found) {
    json::array list;
    for (const RemoteJob& job : found.jobs) {
      list.push_back(job.form);
    }
    return json::object{{"jobs", std::move(list)}, {"next_cursor", wire::to_json(found.next_cursor)}};
  };
  const auto as_text = [](const JobPage& found) {
    return job_list(found.jobs, jobs::now(), width_for(STDOUT_FILENO, any_width));
  };
  return print_result(page, line.json, as_json, as_text).map([&] {
    if (page->next_cursor && !line.json) {
      say(fmt::format("tidepool: for more, add --all or --cursor {}", *page->next_cursor));
    }
  });
}

Result<> show_job(const CommandLine& line) {
  Result<Service> service =
      line.list == ListOptions{}
          ? Service::locate(line.service)
          : fail(errc::invalid_setting, "give a job's ID or the flags of a list, not both");
  const Result<RemoteJob> job = service.and_then([&](Service& found) { return found.job(*line.subject); });
  if (job && line.wait) {
    return wait_for(*service, *job, line.json);
  }
  return print_result(job, line.json, form_of, [](const RemoteJob& found) {
    return job_details(found, width_for(STDOUT_FILENO, any_width));
  });
}

}  // namespace

Result<> submit_command(const CommandLine& line) {
  Result<Service> service = Service::locate(line.service);
  const auto explain = [&](const Error& error) { return explain_existing_output(error, line.job); };
  const Result<RemoteJob> job =
      service.and_then([&](Service& found) { return send_job(found, line); }).map_error(explain);
  if (job && line.wait) {
    print_text(line.json ? "" : id_line(*job));
    std::fflush(stdout);
    return wait_for(*service, *job, line.json).map_error(explain);
  }
  return print_result(job, line.json, form_of, id_line).map([&] { say_warnings(job->status.warnings); });
}

Result<> jobs_command(const CommandLine& line) { return line.subject ? show_job(line) : list_jobs(line); }

Result<> cancel_command(const CommandLine& line) {
  const Result<RemoteJob> job =
      Service::locate(line.service).and_then([&](Service service) { return service.cancel(*line.subject); });
  return print_result(job, line.json, form_of, [](const RemoteJob& told) {
    return fmt::format("{}: {}\n", printable(told.id),
                       is_final(told.state) ? name_of(told.state) : "told to stop, and has yet to");
  });
}

}  // namespace tidepool::cli
