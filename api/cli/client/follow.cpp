#include "api/cli/client/follow.h"

#include <cstdio>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "api/cli/client/errors.h"
#include "api/cli/options/flag_names.h"
#include "api/cli/output/progress.h"
#include "api/cli/output/streams.h"
#include "api/cli/output/summary.h"
#include "api/cli/output/text.h"

namespace tidepool::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds poll_interval{250};

}  // namespace

Result<> print_submitted_job(const Result<RemoteJob>& job, const CommandLine& line) {
  const auto id_line = [](const RemoteJob& made) { return printable(made.id) + '\n'; };
  if (job && (line.wait || line.transfer.download)) {
    print_text(line.json ? "" : id_line(*job));
    std::fflush(stdout);
    return {};
  }
  return print_result(
             job, line.json, [](const RemoteJob& made) { return made.form; }, id_line)
      .map([&] { say_warnings(in_flag_terms(job->status.warnings, line.job)); });
}

Result<> follow_job(Service& service, RemoteJob& job, const CommandLine& line, const std::stop_token& stop) {
  service.stop_on(stop);
  ProgressLine progress{line.quiet ? nullptr : stderr};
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

void print_ended_job(const RemoteJob& job, const Result<>& outcome, const CommandLine& line) {
  say_warnings(in_flag_terms(job.status.warnings, line.job));
  if (line.json) {
    print_json(job.form);
  } else if (outcome && !line.quiet) {
    print_text(summary_of(job.status, job.engine));
  }
}

}  // namespace tidepool::cli
