#include "service/worker/worker_main.h"

#include <algorithm>
#include <atomic>
#include <csignal>

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "pool/backends/host/system.h"
#include "service/common/sleep.h"
#include "service/pipeline/file_io.h"
#include "service/pipeline/output/destinations.h"
#include "service/pipeline/plan/fitting.h"
#include "service/pipeline/plan/saved_probe.h"
#include "service/pipeline/run/gpu_monitor.h"
#include "service/queue/errors.h"
#include "service/queue/forms.h"
#include "service/worker/answer_cache.h"
#include "service/worker/channel.h"
#include "service/worker/local_job.h"
#include "service/worker/remote_module.h"
#include "service/worker/request.h"
#include "service/worker/stop_signal.h"

namespace tidepool::jobs {
namespace {

namespace json = wire::json;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Action = WorkerRequest::Action;

/// Moves the channel off standard input, where a helper that GStreamer starts would inherit it and keep it
/// open after a crash.
UniqueFd take_standard_input() {
  UniqueFd socket{::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
  ::dup2(UniqueFd{::open("/dev/null", O_RDONLY | O_CLOEXEC)}.get(), STDIN_FILENO);
  return socket;
}

/// A status, with the live figures that only a worker knows.
json::object status_message(const Status& status) {
  json::object form = to_json(status);
  form["waits_for"] = wire::to_json(status.waits_for);
  form["observed_host_bytes"] = host::resident_memory().count();
  if (const std::optional<Domain>& gpu = status.memory.gpu) {
    form["observed_device_bytes"] = wire::to_json(pipeline::observed_gpu_usage(gpu->name()));
  }
  return form;
}

class Worker {
 public:
  Worker(Channel& channel, pipeline::Root root, WorkerRequest request)
      : channel_(channel), root_(std::move(root)), request_(std::move(request)), saved_{request_.findings} {}

  void answer(const std::stop_token& stop) {
    const Result<json::value> result = execute(stop);
    if (saved_.media && Bytes{saved_.findings.size()} <= AnswerCache::largest_entry) {
      channel_.send(json::object{
          {"findings", saved_.findings}, {"stamp", saved_.stamp}, {"media", wire::to_json(*saved_.media)}});
    }
    channel_.send(result ? json::object{{"result", *result}}
                         : json::object{{"error", wire::to_json(result.error())}});
  }

 private:
  Result<json::value> execute(const std::stop_token& stop) {
    switch (request_.action) {
      case Action::probe:
        return pipeline::probe_inputs(root_, {request_.job.input}, stop, {request_.probe_room, true}, &saved_)
            .map([](const MediaInfo& found) { return wire::to_json(found); });
      case Action::plan:
      case Action::admit:
        return plan(stop);
      case Action::refit:
        return refit(stop);
      case Action::run:
        return run(stop);
      case Action::clean_up:
        return clean_up();
      case Action::devices:
        break;
    }
    return list_devices().map([](const std::vector<Device>& found) { return wire::to_json(found); });
  }

  [[nodiscard]] Result<json::value> clean_up() const {
    const RunId& run = request_.grant.run;
    if (request_.fail_fast) {
      root_.fail_fast();
    }
    const Result<bool> published = pipeline::recover_run(request_.job, root_, run.name(), request_.receipt);
    for (RunId earlier{run.job_id}; earlier.attempt < run.attempt; ++earlier.attempt) {
      (void)pipeline::recover_run(request_.job, root_, earlier.name(), {});
    }
    return published.map([](bool all) { return json::value(all); });
  }

  [[nodiscard]] Result<JobPlan> fitted_plan(const std::stop_token& stop) {
    return pipeline::plan_in(root_, request_.job, stop, {request_.probe_room, true},
                             pipeline::FitTarget{request_.fitting.limits, request_.fitting.growth}, &saved_);
  }

  [[nodiscard]] Result<> check_outputs(const std::stop_token& stop) const {
    return pipeline::check_outputs_in(root_, request_.job, {}, stop);
  }

  Result<json::value> refit(const std::stop_token& stop) {
    const Refit& how = request_.fitting;
    return (how.checks_outputs ? check_outputs(stop) : Result<>{})
        .and_then([&] { return fitted_plan(stop); })
        .map([&](const JobPlan& plan) {
          const Limits room = how.growth.taken_from(how.limits);
          const bool fits = !pipeline::shortfall_of(plan.memory, room);
          return json::value(to_json(
              Status::of(plan, fits ? pipeline::planned_memory(plan.memory, room) : plan.memory.floor())));
        });
  }

  Result<json::value> plan(const std::stop_token& stop) {
    const Limits& limits = request_.fitting.limits;
    return fitted_plan(stop).and_then([&](JobPlan plan) -> Result<json::value> {
      const Result<> fit = check_fit(plan, limits);
      if (request_.action == Action::plan) {
        plan.job = request_.job;  // Clients see the job as they asked for it, not as it was fitted.
        return plan_json(plan, pipeline::planned_memory(plan.memory, limits), fit);
      }
      return fit.and_then([&] { return check_outputs(stop); }).map([&] {
        return json::value(to_json(planned_status(plan, limits)));
      });
    });
  }

  Result<json::value> run(const std::stop_token& stop) {
    const Grant& grant = request_.grant;
    RunOptions options{.stall_timeout = request_.stall_timeout, .stop = stop};
    // Planning waits for other processes: GStreamer's plugin scanner, and the capability probes of the GPU.
    idle_until_ = Clock::now() + request_.probe_timeout;
    const std::jthread heartbeat{std::bind_front(&Worker::send_heartbeats, this)};
    const auto on_status = [&](const Status& status) {
      idle_until_ = Clock::now() + (status.waits_for ? options.wait_timeout : 0ms);
      channel_.send(json::object{{"status", status_message(status)}});
    };
    const LocalJobCallbacks callbacks{
        on_status, [&](const Publication& what) { return ask_to_publish(what, stop); },
        [&](const Status& lowered) {
          channel_.send(
              json::object{{"refit", to_json(lowered)},
                           {"host_growth_bytes", lowered.memory.host.unplanned_growth.count()},
                           {"device_growth_bytes", lowered.memory.device.unplanned_growth.count()}});
        }};
    return Budget::open(request_.budget_name)
        .and_then([&](const Budget& shared) {
          options.budget = shared.within_ticket(grant.ticket, grant.holder);
          return run_local_job(
              request_.job, options,
              {.root = root_, .job_id = grant.run.name(), .queued = grant.history, .saved_probe = &saved_},
              callbacks);
        })
        .map([] { return json::value(); });
  }

  /// Shows the service that a run makes progress while it sends no status, as when it checks or syncs a large
  /// file. Each heartbeat has a counter that rises with file I/O, and the processor time.
  void send_heartbeats(const std::stop_token& closing) {
    for (std::uint64_t idle_beats = 0; !closing.stop_requested();) {
      idle_beats += Clock::now() < idle_until_.load() ? 1 : 0;
      channel_.send(json::object{{"heartbeat", pipeline::file_movement() + idle_beats},
                                 {"cpu_ns", host::processor_time().count()}});
      sleep_unless_stopped(std::clamp(request_.stall_timeout / 10, 10ms, 1000ms), closing);
    }
  }

  Result<> ask_to_publish(const Publication& publication, const std::stop_token& stop) {
    channel_.send(
        json::object{{"publication", to_json(publication.result)}, {"receipt", publication.receipt}});
    while (!channel_.closed() && !stop.stop_requested()) {
      if (const std::optional<json::object> reply = channel_.receive(50ms);
          reply && reply->contains("publish")) {
        return {};
      }
    }
    return fail(cancelled());
  }

  Channel& channel_;
  pipeline::Root root_;
  WorkerRequest request_;
  pipeline::SavedProbe saved_;
  /// Until then the heartbeat's counter rises even if nothing is done, for a wait that has its own timeout.
  std::atomic<Clock::time_point> idle_until_{};
};

}  // namespace

Result<> worker_main(const std::filesystem::path& media_root) {
  ::prctl(PR_SET_NAME, "tidepool-worker");  // Started through /proc/self/exe, it would be listed as "exe".
  std::signal(SIGTTOU, SIG_IGN);            // It logs to a terminal from outside the foreground group.
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files then fails the write, which says more.
  // A lower priority lets the service answer promptly while its workers use every processor.
  [[maybe_unused]] const int niceness = ::nice(5);
  Channel channel{take_standard_input()};
  // The timeout matters when the service itself is stopped, and so cannot kill a worker that hangs.
  const auto signal = StopSignal::watch({.control_socket = channel.fd(), .exit_timeout = 3s});
  if (!signal) {
    return fail(signal.error());
  }
  const std::optional<json::object> message = channel.receive(60s);
  if (!message) {
    return fail(errc::invalid_setting, "no request came; only `tidepool serve` starts workers");
  }
  return wire::decode<WorkerRequest>(*message).and_then([&](WorkerRequest request) {
    Result<pipeline::Root> root = media_root.empty() ? pipeline::Root{} : pipeline::Root::at(media_root);
    if (root && request.remote) {
      root = with_remote(std::move(*root), *request.remote).or_else([&](const Error& error) {
        channel.send(json::object{{"error", wire::to_json(error)}});
      });
    }
    return root.map([&](const pipeline::Root& opened) {
      Worker{channel, opened, std::move(request)}.answer((*signal)->token());
    });
  });
}

}  // namespace tidepool::jobs
