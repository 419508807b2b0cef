#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "api/cli/client/commands.h"
#include "api/cli/client/follow.h"
#include "api/cli/client/service.h"
#include "api/cli/client/transfer/submit.h"
#include "api/cli/client/views.h"
#include "api/cli/options/flag_names.h"
#include "api/cli/options/flag_values.h"
#include "api/cli/options/job_options.h"
#include "api/cli/output/streams.h"
#include "api/cli/output/text.h"
#include "service/queue/errors.h"
#include "service/wire/conversions.h"
#include "service/worker/stop_signal.h"

namespace tidepool::cli {
namespace {

namespace json = wire::json;

const json::value& form_of(const RemoteJob& job) { return job.form; }

/// Prints the same summary and gives the same outcome as `tidepool transcode`. Call it before there is a
/// second thread.
Result<> wait_for(Service& service, RemoteJob job, const CommandLine& line) {
  Result<> outcome = jobs::StopSignal::watch({}).and_then(
      [&](const auto& signal) { return follow_job(service, job, line, signal->token()); });
  print_ended_job(job, outcome, line);
  return outcome;
}

Result<jobs::Submission> submission_for(Service& service, const CommandLine& line) {
  if (line.transfer.keep_files && !line.transfer.upload && !line.transfer.download) {
    return fail(errc::invalid_setting, "--keep-files needs --upload or --download");
  }
  return check_outputs_differ(line.job).and_then(
      [&] { return submission_from(line.job, [&] { return service.presets(); }); });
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
    return wait_for(*service, *job, line);
  }
  return print_result(job, line.json, form_of, [](const RemoteJob& found) {
    return job_details(found, width_for(STDOUT_FILENO, any_width));
  });
}

}  // namespace

Result<> submit_command(const CommandLine& line) {
  Result<Service> service = Service::locate(line.service);
  const auto explain = [&](const Error& error) { return in_flag_terms(error, line.job); };
  const Result<jobs::Submission> submission =
      service.and_then([&](Service& found) { return submission_for(found, line); });
  if (submission && (line.transfer.upload || line.transfer.download)) {
    return submit_with_files(*service, *submission, line);
  }
  const Result<RemoteJob> job = submission
                                    .and_then([&](const jobs::Submission& wanted) {
                                      return service->submit(wanted, line.idempotency_key);
                                    })
                                    .map_error(explain);
  if (Result<> printed = print_submitted_job(job, line); !printed || !line.wait) {
    return printed;
  }
  return wait_for(*service, *job, line).map_error(explain);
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
