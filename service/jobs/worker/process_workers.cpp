#include "service/jobs/worker/process_workers.h"

#include <algorithm>

#include <fmt/core.h>

#include "service/jobs/errors.h"
#include "service/jobs/forms.h"
#include "service/jobs/worker/remote_access.h"
#include "service/jobs/worker/session.h"
#include "service/pipeline/files/address.h"
#include "service/pipeline/running/stall_watch.h"

namespace tidepool::jobs {
namespace {

namespace json = wire::json;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Answer = Result<json::value>;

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

Result<std::unique_ptr<Session>> start(const WorkerOptions& options, const json::object& request,
                                       const std::string& job_id, const std::stop_token& stop) {
  OutputLines::OnLine on_line;
  if (options.on_output) {
    on_line = [&options, job_id](std::string_view line) { options.on_output(job_id, line); };
  }
  auto session = Session::start(options.command, options.grace, stop, std::move(on_line));
  if (session) {
    (*session)->post(request);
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

/// Ends the worker. `on_loss` makes the error for one that gave no answer and was not told to stop.
template <class OnLoss>
Answer conclude(Session& session, std::optional<Answer> answer, bool hung, const OnLoss& on_loss) {
  const bool cancelled = session.dismissed();
  return (hung ? session.kill() : session.finish()).and_then([&](const std::string& end) -> Answer {
    if (answer) {
      return std::move(*answer);
    }
    return cancelled ? fail(errc::cancelled, "the job was cancelled") : on_loss(end);
  });
}

auto lost_probe(const Job& job) {
  return [&job](const std::string& end) {
    return fail(errc::probe_failed,
                fmt::format("the worker that read '{}' {}", pipeline::shown(job.input), end), "/input");
  };
}

auto lost(const char* worker) {
  return [worker](const std::string& end) {
    return fail(errc::worker_crashed, fmt::format("{} {}", worker, end));
  };
}

}  // namespace

Result<std::string> ProcessWorkers::plan(const Job& job, const Limits& limits, const std::stop_token& stop) {
  return ask(request_for("plan", job, limits), stop, lost_probe(job)).map([](const json::value& plan) {
    return wire::print(plan);
  });
}

Result<Status> ProcessWorkers::admit(const Job& job, const Limits& limits, const std::stop_token& stop) {
  return ask(request_for("admit", job, limits), stop, lost_probe(job)).and_then(decode_reply<Status>);
}

Result<Status> ProcessWorkers::refit(const Job& job, const Limits& limits, const Rise& rise,
                                     const std::stop_token& stop) {
  json::object request = request_for("refit", job, limits);
  request["host_rise_bytes"] = rise.host.count();
  request["device_rise_bytes"] = rise.device.count();
  return ask(request, stop, lost_probe(job)).and_then(decode_reply<Status>);
}

Result<> ProcessWorkers::check_outputs(const Job& job, const std::stop_token& stop) {
  return ask(request_for("check_outputs", job), stop, lost_probe(job))
      .map([](const json::value& /*nothing*/) {});
}

Result<> ProcessWorkers::run(const Job& job, const Grant& grant, const std::stop_token& stop,
                             const OnStatus& on_status, const OnPublish& on_publish) {
  json::object request = request_for("run", job);
  request.insert({{"job_id", grant.run.job_id},
                  {"attempt", grant.run.attempt},
                  {"budget_name", options_.budget_name},
                  {"ticket", grant.ticket},
                  {"holder", grant.holder},
                  {"stall_ms", options_.stall_timeout.count()},
                  {"probe_ms", options_.probe_timeout.count()}});
  return start(options_, request, grant.run.job_id, stop)
      .and_then([&](const std::unique_ptr<Session>& session) {
        Follower follower{*session, options_, on_status, on_publish};
        std::optional<Answer> answer = follower.follow();
        return conclude(*session, std::move(answer), follower.stalled(), [&](const std::string& end) {
          return follower.stalled() ? fail(errc::stalled, "the worker stopped making progress, and " + end)
                                    : lost("the worker")(end);
        });
      })
      .map([](const json::value& /*nothing*/) {})
      .or_else([&](const Error& error) {
        if ((stop.stop_requested() || error.is(errc::remote_unavailable)) && pipeline::has_addresses(job)) {
          const std::scoped_lock lock{stopped_->mutex};
          stopped_->runs.insert(grant.run.name());
        }
      });
}

Result<bool> ProcessWorkers::clear_up(const Job& job, const RunId& run, const std::string& receipt) {
  json::object request = request_for("clear_up", job);
  request.insert({{"job_id", run.job_id}, {"attempt", run.attempt}, {"receipt", receipt}});
  // With a receipt the answer matters, and is worth waiting for.
  if (const std::scoped_lock lock{stopped_->mutex}; stopped_->runs.erase(run.name()) > 0 && receipt.empty()) {
    request["hurried"] = true;
  }
  // Nothing else will remove the files of a job that has ended, so a worker that dies is replaced.
  const auto deadline = Clock::now() + options_.probe_timeout;
  for (int tries = 1;; ++tries) {
    const Answer answer = ask(request, {}, lost("the worker that cleared up after the job"));
    if (answer || !answer.error().is(errc::worker_crashed) || tries == most_clear_ups ||
        Clock::now() >= deadline) {
      return answer.and_then(decode_reply<bool>);
    }
  }
}

Result<std::vector<Device>> ProcessWorkers::devices(const std::stop_token& stop) {
  return ask({{"action", "devices"}}, stop, lost("the worker that listed the GPUs"))
      .and_then(decode_reply<std::vector<Device>>);
}

json::object ProcessWorkers::request_for(const char* action, const Job& job) const {
  json::object request{{"action", action}, {"job", wire::to_json(job)}};
  if (pipeline::has_addresses(job)) {
    request["remote"] = remote::access_json(options_.remote, job);
  }
  return request;
}

json::object ProcessWorkers::request_for(const char* action, const Job& job, const Limits& limits) const {
  json::object request = request_for(action, job);
  request.insert({{"host_bytes", limits.host.count()}, {"device_bytes", limits.device.count()}});
  return request;
}

Answer ProcessWorkers::ask(const json::object& request, const std::stop_token& stop,
                           const OnLoss& on_loss) const {
  return start(options_, request, "", stop).and_then([&](const std::unique_ptr<Session>& session) {
    const auto deadline =
        Clock::now() + options_.probe_timeout * (request.contains("remote") ? remote_patience : 1);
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

}  // namespace tidepool::jobs
