#include "service/worker/process_workers.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/run/stall_watch.h"
#include "service/pipeline/storage/address.h"
#include "service/queue/errors.h"
#include "service/queue/forms.h"
#include "service/worker/request.h"
#include "service/worker/session.h"

namespace tidepool::jobs {
namespace {

namespace json = wire::json;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Answer = Result<json::value>;
using Action = Request::Action;
/// Makes the error for a worker that gave no answer, from how it ended: "was killed by SIGSEGV".
using OnLoss = std::function<tl::unexpected<Error>(const std::string& end)>;

constexpr int most_clear_ups = 5;
/// A job with an address has this many times as long for a probe. A server that is silent is given up sooner.
constexpr int remote_patience = 5;

/// What a worker says wrongly is the product's fault, not the job's.
template <class T>
Result<T> decode_reply(const json::value& value) {
  return wire::decode<T>(value).map_error([](const Error& error) {
    return fail(errc::internal, "cannot read the worker's reply: " + error.message).value();
  });
}

/// Empty when the message is not the last one.
std::optional<Answer> answer_in(json::object& message) {
  if (json::value* result = message.if_contains("result")) {
    return Answer{std::move(*result)};
  }
  if (const json::value* failure = message.if_contains("error")) {
    const Result<Error> error = decode_reply<Error>(*failure);
    return Answer{fail(error ? *error : error.error())};
  }
  return std::nullopt;
}

Result<std::unique_ptr<Session>> start(const WorkerOptions& options, Request request,
                                       const std::stop_token& stop) {
  if (pipeline::has_addresses(request.job)) {
    request.remote = options.remote;
  }
  OutputLines::OnLine on_line;
  if (options.on_output) {
    on_line =
        std::bind_front(options.on_output, request.action == Action::run ? request.grant.run.job_id : "");
  }
  auto session = Session::start(options.command, options.grace, stop, std::move(on_line));
  if (session) {
    (*session)->post(to_json(request));
  }
  return session;
}

/// Follows a run's messages, and judges by them whether its worker gets anywhere.
class Follower {
 public:
  Follower(Session& session, const WorkerOptions& options, const Workers::OnStatus& on_status,
           const Workers::OnPublish& on_publish)
      : session_(session),
        watch_(options.stall_timeout),
        start_timeout_(options.probe_timeout),
        on_status_(on_status),
        on_publish_(on_publish) {}

  /// Empty when the worker gave no answer.
  std::optional<Answer> follow() {
    std::optional<Answer> answer;
    while (!answer && !session_.over() && !stalled_) {
      if (std::optional<json::object> message = session_.listen()) {
        answer = answer_in(*message);
        take(*message);
        heard_ = true;
      }
      stalled_ = !answer && !session_.dismissed() && is_stalled();
    }
    return leave_ ? answer : Answer{fail(leave_.error())};
  }

  [[nodiscard]] bool stalled() const { return stalled_; }

 private:
  /// Loading the program may take as long as a probe.
  bool is_stalled() {
    const std::chrono::nanoseconds watched = time_watched();
    return heard_ ? watch_.stalled(watched, news_ + moved_ + 1, cpu_) : watched > start_timeout_;
  }

  void take(json::object& message) {
    if (message.contains("pulse")) {
      moved_ = decode_reply<std::uint64_t>(message["pulse"]).value_or(moved_);
      cpu_ = std::chrono::nanoseconds{decode_reply<std::uint64_t>(message["cpu_ns"]).value_or(0)};
      return;
    }
    ++news_;
    if (message.contains("status")) {
      (void)decode_reply<Status>(message["status"]).map(on_status_);
    } else if (message.contains("publication") && !session_.dismissed()) {
      leave_ = decode_reply<Status>(message["publication"]).and_then([&](Status result) {
        return decode_reply<std::string>(message["receipt"]).and_then([&](std::string receipt) {
          return on_publish_({std::move(result), std::move(receipt)});
        });
      });
      leave_ ? session_.post(json::object{{"publish", true}}) : session_.dismiss();
    }
  }

  /// Time in which the service did not run, as when its container was paused, is not held against the worker.
  std::chrono::nanoseconds time_watched() {
    const Clock::time_point before = std::exchange(looked_at_, Clock::now());
    return watched_ += std::min<std::chrono::nanoseconds>(looked_at_ - before, 250ms);
  }

  Session& session_;
  pipeline::StallWatch watch_;
  const std::chrono::milliseconds start_timeout_;
  const Workers::OnStatus& on_status_;
  const Workers::OnPublish& on_publish_;
  /// What `on_publish` said.
  Result<> leave_;
  bool heard_ = false;
  bool stalled_ = false;
  Clock::time_point looked_at_ = Clock::now();
  std::chrono::nanoseconds watched_{};
  /// Messages other than pulses, and the figures of the last pulse.
  std::uint64_t news_ = 0;
  std::uint64_t moved_ = 0;
  std::chrono::nanoseconds cpu_{};
};

/// Ends the worker. `on_loss` is for one that gave no answer and was not told to stop.
Answer conclude(Session& session, std::optional<Answer> answer, bool hung, const OnLoss& on_loss) {
  const bool was_stopped = session.dismissed();
  return (hung ? session.kill() : session.finish()).and_then([&](const std::string& end) -> Answer {
    if (answer) {
      return std::move(*answer);
    }
    return was_stopped ? fail(cancelled()) : on_loss(end);
  });
}

OnLoss lost_probe(const Job& job) {
  return [&job](const std::string& end) {
    return fail(errc::probe_failed,
                fmt::format("the worker that read '{}' {}", pipeline::shown(job.input), end), "/input");
  };
}

OnLoss lost(const char* worker) {
  return [worker](const std::string& end) {
    return fail(errc::worker_crashed, fmt::format("{} {}", worker, end));
  };
}

/// For a request that is answered within the probe timeout.
Answer ask(const WorkerOptions& options, const Request& request, const std::stop_token& stop,
           const OnLoss& on_loss) {
  return start(options, request, stop).and_then([&](const std::unique_ptr<Session>& session) {
    const auto deadline =
        Clock::now() + options.probe_timeout * (pipeline::has_addresses(request.job) ? remote_patience : 1);
    std::optional<Answer> answer;
    while (!answer && !session->over() && Clock::now() < deadline) {
      if (std::optional<json::object> message = session->listen()) {
        answer = answer_in(*message);
      }
    }
    const bool hung = !answer && !session->over();
    return conclude(*session, std::move(answer), hung,
                    [&](const std::string& end) { return on_loss(hung ? "did not answer in time" : end); });
  });
}

}  // namespace

Result<std::string> ProcessWorkers::plan(const Job& job, const Limits& limits, const std::stop_token& stop,
                                         Bytes room) {
  return ask(options_, {.action = Action::plan, .job = job, .fitting = {limits}, .probe_room = room}, stop,
             lost_probe(job))
      .map([](const json::value& plan) { return wire::print(plan); });
}

Result<Status> ProcessWorkers::admit(const Job& job, const Limits& limits, const std::stop_token& stop,
                                     Bytes room) {
  return ask(options_, {.action = Action::admit, .job = job, .fitting = {limits}, .probe_room = room}, stop,
             lost_probe(job))
      .and_then(decode_reply<Status>);
}

Result<Status> ProcessWorkers::refit(const Job& job, const Refit& how, const std::stop_token& stop,
                                     Bytes room) {
  return ask(options_, {.action = Action::refit, .job = job, .fitting = how, .probe_room = room}, stop,
             lost_probe(job))
      .and_then(decode_reply<Status>);
}

Result<> ProcessWorkers::run(const Job& job, const Grant& grant, const std::stop_token& stop,
                             const OnStatus& on_status, const OnPublish& on_publish) {
  const Request request{.action = Action::run,
                        .job = job,
                        .grant = grant,
                        .budget_name = options_.budget_name,
                        .stall_timeout = options_.stall_timeout,
                        .probe_timeout = options_.probe_timeout};
  return start(options_, request, stop)
      .and_then([&](const std::unique_ptr<Session>& session) {
        Follower follower{*session, options_, on_status, on_publish};
        std::optional<Answer> answer = follower.follow();
        return conclude(*session, std::move(answer), follower.stalled(), [&](const std::string& end) {
          return follower.stalled() ? fail(errc::stalled, "the worker stopped making progress, and " + end)
                                    : lost("the worker")(end);
        });
      })
      .map([](const json::value& /*nothing*/) {});
}

Result<bool> ProcessWorkers::clear_up(const Job& job, const RunId& run, const std::string& receipt,
                                      Haste haste) {
  const Request request{.action = Action::clear_up,
                        .job = job,
                        .grant = {.run = run},
                        .receipt = receipt,
                        .hurried = haste == Haste::hurried};
  // Nothing else will remove the files of a job that has ended, so a worker that dies is replaced.
  const auto deadline = Clock::now() + options_.probe_timeout;
  for (int tries = 1;; ++tries) {
    const Answer answer = ask(options_, request, {}, lost("the worker that cleared up after the job"));
    if (answer || !answer.error().is(errc::worker_crashed) || tries == most_clear_ups ||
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
