#include "api/cli/client/follow.h"

#include <thread>
#include <utility>

#include <fmt/format.h>

#include "api/cli/client/errors.h"
#include "api/cli/output/progress.h"
#include "service/worker/stop_signal.h"

namespace tidepool::cli {
namespace {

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

}  // namespace

Result<> follow(Service& service, RemoteJob& job) {
  return jobs::StopSignal::watch({}).and_then([&](const auto& signal) {
    service.stop_on(signal->token());
    return poll_until_final(service, job, signal->token());
  });
}

}  // namespace tidepool::cli
