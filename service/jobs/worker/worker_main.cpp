#include "service/jobs/worker/worker_main.h"

#include <csignal>

#include <fcntl.h>
#include <sys/prctl.h>

#include "service/jobs/errors.h"
#include "service/jobs/forms.h"
#include "service/jobs/media_root.h"
#include "service/jobs/worker/channel.h"
#include "service/jobs/worker/local.h"
#include "service/jobs/worker/stop_signal.h"

namespace tidepool::jobs {
namespace {

namespace json = wire::json;
using namespace std::chrono_literals;

struct Request {
  std::string action;
  Job job;
  /// For planning.
  Limits limits;
  Rise rise;
  /// For a run.
  std::string budget_name;
  Grant grant;
};

void read(const wire::Node& node, Request& into) {
  const wire::Members members{node};
  members.required("action", into.action);
  if (into.action == "devices") {
    return;
  }
  members.required("job", into.job);
  if (into.action == "run") {
    members.required("budget_name", into.budget_name);
    members.required("ticket", into.grant.ticket);
    members.required("holder", into.grant.holder);
    return;
  }
  members.required("host_bytes", into.limits.host);
  members.required("device_bytes", into.limits.device);
  members.optional("host_rise_bytes", into.rise.host);
  members.optional("device_rise_bytes", into.rise.device);
}

/// Moves the channel off standard input, where a helper that GStreamer starts would inherit it and keep it
/// open after a crash.
UniqueFd take_standard_input() {
  UniqueFd socket{::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
  ::dup2(UniqueFd{::open("/dev/null", O_RDONLY | O_CLOEXEC)}.get(), STDIN_FILENO);
  return socket;
}

/// Works with absolute paths, and reports relative ones.
class Worker {
 public:
  Worker(Channel& channel, MediaRoot root, Request request)
      : channel_(channel), root_(std::move(root)), request_(std::move(request)) {}

  void answer(const std::stop_token& stop) {
    const Result<json::value> result = request_.action == "devices" ? devices() : work(stop);
    channel_.send(result ? json::object{{"result", *result}}
                         : json::object{{"error", wire::to_json(relative(result.error()))}});
  }

 private:
  static Result<json::value> devices() {
    return list_devices().map([](const std::vector<Device>& found) { return wire::to_json(found); });
  }

  Result<json::value> work(const std::stop_token& stop) {
    Job job = request_.job;
    job.input = root_.path() / job.input;
    for (Output& output : job.outputs) {
      output.path = root_.path() / output.path;
    }
    if (request_.action == "run") {
      return run(job, stop);
    }
    return request_.action == "refit" ? refit(job, stop) : plan(job, stop);
  }

  Result<json::value> refit(const Job& job, const std::stop_token& stop) const {
    return plan_job(job, stop).map([&](JobPlan asked) {
      Status status = fit_to_stream(std::move(asked), request_.limits, request_.rise).status;
      hide_root(status.warnings);
      return json::value(to_json(status));
    });
  }

  Result<json::value> plan(const Job& job, const std::stop_token& stop) const {
    return assess(job, request_.limits, stop).and_then([&](Assessment found) -> Result<json::value> {
      found.plan.job = request_.job;
      hide_root(found.plan.warnings);
      if (request_.action == "plan") {
        return plan_json(found.plan, found.planned,
                         found.fit.map_error([&](const Error& error) { return relative(error); }));
      }
      return found.fit.and_then([&] { return check_outputs(job); }).map([&] {
        return json::value(to_json(Status::of(found.plan, found.planned)));
      });
    });
  }

  Result<json::value> run(const Job& job, const std::stop_token& stop) {
    return Budget::open(request_.budget_name)
        .and_then([&](const Budget& shared) {
          return run_here(
              job,
              {.budget = shared.within_ticket(request_.grant.ticket, request_.grant.holder), .stop = stop},
              [&](Status status) { report(std::move(status)); });
        })
        .map([] { return json::value(); });
  }

  void report(Status status) {
    hide_root(status.warnings);
    for (Report::File& file : status.outputs) {
      file.path = file.path.lexically_relative(root_.path());
    }
    json::object form = to_json(status);
    form["waits_for"] = wire::to_json(status.waits_for);
    channel_.send(json::object{{"status", std::move(form)}});
  }

  [[nodiscard]] Error relative(Error error) const {
    error.message = root_.hide_in(std::move(error.message));
    return error;
  }

  void hide_root(std::vector<Warning>& warnings) const {
    for (Warning& warning : warnings) {
      warning.message = root_.hide_in(std::move(warning.message));
    }
  }

  Channel& channel_;
  MediaRoot root_;
  Request request_;
};

}  // namespace

Result<> worker_main(const std::filesystem::path& media_root) {
  ::prctl(PR_SET_NAME, "tidepool-worker");  // Started through /proc/self/exe, it would be listed as "exe".
  std::signal(SIGTTOU, SIG_IGN);            // It logs to a terminal from outside the foreground group.
  Channel channel{take_standard_input()};
  // The patience matters when the service has died, and so cannot kill a worker that hangs.
  const auto signal = StopSignal::watch({.lifeline = channel.fd(), .patience = 3s});
  if (!signal) {
    return fail(signal.error());
  }
  const std::optional<json::object> message = channel.receive(60s);
  if (!message) {
    return fail(errc::invalid_setting, "no request came; only `tidepool serve` starts workers");
  }
  return wire::decode<Request>(*message).and_then([&](Request request) {
    return MediaRoot::open(media_root).map([&](MediaRoot root) {
      Worker{channel, std::move(root), std::move(request)}.answer((*signal)->token());
    });
  });
}

}  // namespace tidepool::jobs
