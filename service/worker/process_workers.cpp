#include "service/worker/process_workers.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/run/stall_detector.h"
#include "service/pipeline/spec/location.h"
#include "service/queue/errors.h"
#include "service/queue/forms.h"
#include "service/worker/request.h"
#include "service/worker/worker_process.h"

namespace tidepool::jobs {
namespace {

namespace json = wire::json;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using WorkerReply = Result<json::value>;
using Action = WorkerRequest::Action;
/// Makes the error for a worker that did not reply, from how it ended: "was killed by SIGSEGV".
using OnNoReply = std::function<tl::unexpected<Error>(const std::string& end)>;

constexpr int max_clean_ups = 5;
/// The probe of a job with a URL gets this many times the usual timeout. The HTTP client gives up on a silent
/// server sooner.
constexpr int remote_timeout_factor = 5;

/// A reply that cannot be decoded is an internal error, not a fault of the job.
template <class T>
Result<T> decode_reply(const json::value& value) {
  return wire::decode<T>(value).map_error([](const Error& error) {
    return fail(errc::internal, "cannot read the worker's reply: " + error.message).value();
  });
}

/// The result is empty unless the message is the worker's final reply.
std::optional<WorkerReply> reply_in(json::object& message) {
  if (json::value* result = message.if_contains("result")) {
    return WorkerReply{std::move(*result)};
  }
  if (const json::value* failure = message.if_contains("error")) {
    const Result<Error> error = decode_reply<Error>(*failure);
    return WorkerReply{fail(error ? *error : error.error())};
  }
  return std::nullopt;
}

/// Is called with each message of a worker.
using OnMessage = std::function<void(const json::object& message)>;

Result<std::unique_ptr<WorkerProcess>> start(const WorkerOptions& options, WorkerRequest request,
                                             const std::stop_token& stop) {
  if (pipeline::has_urls(request.job)) {
    request.remote = options.remote;
  }
  OutputLines::OnLine on_line;
  if (options.on_output) {
    on_line =
        std::bind_front(options.on_output, request.action == Action::run ? request.grant.run.job_id : "");
  }
  auto process = WorkerProcess::start(options.command, options.grace, stop, std::move(on_line));
  if (process) {
    (*process)->post(to_json(request));
  }
  return process;
}

/// Passes on the messages of a run, and detects from them a worker that has stalled.
class RunMonitor {
 public:
  RunMonitor(WorkerProcess& process, const WorkerOptions& options, const Workers::OnStatus& on_status,
             const Workers::OnPublish& on_publish, const Workers::OnStatus& on_refit)
      : process_(process),
        watch_(options.stall_timeout),
        start_timeout_(options.probe_timeout),
        on_status_(on_status),
        on_publish_(on_publish),
        on_refit_(on_refit) {}

  /// The result is empty if the worker did not reply.
  std::optional<WorkerReply> follow(const OnMessage& on_message) {
    std::optional<WorkerReply> answer;
    while (!answer && !process_.over() && !stalled_) {
      if (std::optional<json::object> message = process_.receive()) {
        answer = reply_in(*message);
        on_message(*message);
        take(*message);
        has_sent_message_ = true;
      }
      stalled_ = !answer && !process_.stop_requested() && is_stalled();
    }
    return publish_decision_ ? answer : WorkerReply{fail(publish_decision_.error())};
  }

  [[nodiscard]] bool stalled() const { return stalled_; }

 private:
  /// Loading the program may take as long as a probe.
  bool is_stalled() {
    const std::chrono::nanoseconds watched = time_watched();
    return has_sent_message_ ? watch_.stalled(watched, message_count_ + moved_ + 1, cpu_)
                             : watched > start_timeout_;
  }

  void take(json::object& message) {
    if (message.contains("heartbeat")) {
      moved_ = decode_reply<std::uint64_t>(message["heartbeat"]).value_or(moved_);
      cpu_ = std::chrono::nanoseconds{decode_reply<std::uint64_t>(message["cpu_ns"]).value_or(0)};
      return;
    }
    ++message_count_;
    if (message.contains("status")) {
      (void)decode_reply<Status>(message["status"]).map(on_status_);
    } else if (message.contains("refit")) {
      (void)decode_reply<Status>(message["refit"]).map([&](Status lowered) {
        lowered.memory.host.unplanned_growth =
            decode_reply<Bytes>(message["host_growth_bytes"]).value_or(Bytes{});
        lowered.memory.device.unplanned_growth =
            decode_reply<Bytes>(message["device_growth_bytes"]).value_or(Bytes{});
        on_refit_(lowered);
      });
    } else if (message.contains("publication") && !process_.stop_requested()) {
      publish_decision_ = decode_reply<Status>(message["publication"]).and_then([&](Status result) {
        return decode_reply<std::string>(message["receipt"]).and_then([&](std::string receipt) {
          return on_publish_({std::move(result), std::move(receipt)});
        });
      });
      publish_decision_ ? process_.post(json::object{{"publish", true}}) : process_.request_stop();
    }
  }

  /// Time during which the service itself did not run, as in a paused container, does not count against the
  /// worker.
  std::chrono::nanoseconds time_watched() {
    const Clock::time_point before = std::exchange(looked_at_, Clock::now());
    return watched_ += std::min<std::chrono::nanoseconds>(looked_at_ - before, 250ms);
  }

  WorkerProcess& process_;
  pipeline::StallDetector watch_;
  const std::chrono::milliseconds start_timeout_;
  const Workers::OnStatus& on_status_;
  const Workers::OnPublish& on_publish_;
  const Workers::OnStatus& on_refit_;
  /// The result of `on_publish`.
  Result<> publish_decision_;
  bool has_sent_message_ = false;
  bool stalled_ = false;
  Clock::time_point looked_at_ = Clock::now();
  std::chrono::nanoseconds watched_{};
  /// The count of messages other than heartbeats, and the figures of the last heartbeat.
  std::uint64_t message_count_ = 0;
  std::uint64_t moved_ = 0;
  std::chrono::nanoseconds cpu_{};
};

/// Ends the worker. `on_no_reply` makes the error for one that did not reply and was not told to stop.
WorkerReply conclude(WorkerProcess& process, std::optional<WorkerReply> answer, bool hung,
                     const OnNoReply& on_no_reply) {
  const bool was_stopped = process.stop_requested();
  return (hung ? process.kill() : process.finish()).and_then([&](const std::string& end) -> WorkerReply {
    if (answer) {
      return std::move(*answer);
    }
    return was_stopped ? fail(cancelled()) : on_no_reply(end);
  });
}

OnNoReply lost_probe(const Job& job) {
  return [&job](const std::string& end) {
    return fail(errc::probe_failed,
                fmt::format("the worker that read '{}' {}", pipeline::shown(job.input), end), "/input");
  };
}

OnNoReply lost(const char* worker) {
  return [worker](const std::string& end) {
    return fail(errc::worker_crashed, fmt::format("{} {}", worker, end));
  };
}

/// Sends a request that must be answered within the probe timeout.
WorkerReply ask(const WorkerOptions& options, const WorkerRequest& request, const std::stop_token& stop,
                const OnNoReply& on_no_reply, const OnMessage& on_message = {}) {
  return start(options, request, stop).and_then([&](const std::unique_ptr<WorkerProcess>& process) {
    const auto deadline =
        Clock::now() + options.probe_timeout * (pipeline::has_urls(request.job) ? remote_timeout_factor : 1);
    std::optional<WorkerReply> answer;
    while (!answer && !process->over() && Clock::now() < deadline) {
      if (std::optional<json::object> message = process->receive()) {
        if (on_message) {
          on_message(*message);
        }
        answer = reply_in(*message);
      }
    }
    const bool hung = !answer && !process->over();
    return conclude(*process, std::move(answer), hung, [&](const std::string& end) {
      return on_no_reply(hung ? "did not answer in time" : end);
    });
  });
}

/// Calls `send(request, on_message)` with what is known of the request's input, and keeps what the worker
/// adds.
template <class Send>
WorkerReply with_findings(KnownInputs& known, WorkerRequest request, const Send& send) {
  const std::filesystem::path& input = request.job.input;
  request.findings = known.findings(input);
  WorkerReply reply = send(request, [&](const json::object& message) { known.take(input, message); });
  // A write through a mapping may not change a file's times, and then only the run notices it.
  if (!reply && reply.error().is(errc::input_changed)) {
    known.forget(input);
  }
  return reply;
}

/// `ask`, for a request that needs to know the job's input.
WorkerReply ask_about_input(const WorkerOptions& options, KnownInputs& known, WorkerRequest request,
                            const std::stop_token& stop) {
  return with_findings(known, std::move(request),
                       [&](const WorkerRequest& whole, const OnMessage& on_message) {
                         return ask(options, whole, stop, lost_probe(whole.job), on_message);
                       });
}

}  // namespace

Result<MediaInfo> ProcessWorkers::probe(const std::filesystem::path& input, const std::stop_token& stop,
                                        Bytes room) {
  if (std::optional<MediaInfo> media = known_->media(input)) {
    return std::move(*media);
  }
  return ask_about_input(options_, *known_, {.action = Action::probe, .job = {input}, .probe_room = room},
                         stop)
      .and_then(decode_reply<MediaInfo>);
}

Result<std::string> ProcessWorkers::plan(const Job& job, const Limits& limits, const std::stop_token& stop,
                                         Bytes room) {
  return ask_about_input(options_, *known_,
                         {.action = Action::plan, .job = job, .fitting = {limits}, .probe_room = room}, stop)
      .map([](const json::value& plan) { return wire::print(plan); });
}

Result<Status> ProcessWorkers::admit(const Job& job, const Limits& limits, const std::stop_token& stop,
                                     Bytes room) {
  const std::string stamp = known_->stamp_for_admission(job);
  return ask_about_input(options_, *known_,
                         {.action = Action::admit, .job = job, .fitting = {limits}, .probe_room = room}, stop)
      .and_then(decode_reply<Status>)
      .map([&](Status status) {
        known_->keep_admission(job, stamp, status);
        return status;
      });
}

Result<Status> ProcessWorkers::refit(const Job& job, const Refit& how, const std::stop_token& stop,
                                     Bytes room) {
  if (std::optional<Status> admitted = known_->take_admission(job, how)) {
    return std::move(*admitted);
  }
  return ask_about_input(options_, *known_,
                         {.action = Action::refit, .job = job, .fitting = how, .probe_room = room}, stop)
      .and_then(decode_reply<Status>);
}

Result<> ProcessWorkers::run(const Job& job, const Grant& grant, const std::stop_token& stop,
                             const OnStatus& on_status, const OnPublish& on_publish,
                             const OnStatus& on_refit) {
  const WorkerRequest request{.action = Action::run,
                              .job = job,
                              .grant = grant,
                              .budget_name = options_.budget_name,
                              .stall_timeout = options_.stall_timeout,
                              .probe_timeout = options_.probe_timeout};
  const auto send = [&](const WorkerRequest& whole, const OnMessage& on_message) {
    return start(options_, whole, stop).and_then([&](const std::unique_ptr<WorkerProcess>& process) {
      RunMonitor monitor{*process, options_, on_status, on_publish, on_refit};
      std::optional<WorkerReply> answer = monitor.follow(on_message);
      return conclude(*process, std::move(answer), monitor.stalled(), [&](const std::string& end) {
        return monitor.stalled() ? fail(errc::stalled, "the worker stopped making progress, and " + end)
                                 : lost("the worker")(end);
      });
    });
  };
  return with_findings(*known_, request, send).map([](const json::value& /*nothing*/) {});
}

Result<bool> ProcessWorkers::clean_up(const Job& job, const RunId& run, const std::string& receipt,
                                      bool fail_fast) {
  const WorkerRequest request{.action = Action::clean_up,
                              .job = job,
                              .grant = {.run = run},
                              .receipt = receipt,
                              .fail_fast = fail_fast};
  // Nothing else will remove the files of a job that has ended, so a worker that dies is replaced.
  const auto deadline = Clock::now() + options_.probe_timeout;
  for (int tries = 1;; ++tries) {
    const WorkerReply answer = ask(options_, request, {}, lost("the worker that cleared up after the job"));
    if (answer || !answer.error().is(errc::worker_crashed) || tries == max_clean_ups ||
        Clock::now() >= deadline) {
      return answer.and_then(decode_reply<bool>);
    }
  }
}

Result<std::vector<Device>> ProcessWorkers::devices(const std::stop_token& stop) {
  return ask(options_, {.action = Action::devices}, stop, lost("the worker that listed the GPUs"))
      .and_then(decode_reply<std::vector<Device>>);
}

}  // namespace tidepool::jobs
