#include "service/jobs/worker/process_workers.h"

#include <array>
#include <cerrno>

#include <fmt/core.h>
#include <sys/socket.h>

#include "service/jobs/errors.h"
#include "service/jobs/forms.h"
#include "service/jobs/worker/channel.h"

namespace tidepool::jobs {
namespace {

namespace json = wire::json;
using Clock = std::chrono::steady_clock;
using Answer = Result<json::value>;

constexpr std::chrono::milliseconds stop_check_interval{50};

/// What a worker says wrongly is the product's fault, not the job's.
template <class T>
Result<T> decode_reply(const json::value& value) {
  return wire::decode<T>(value).map_error([](const Error& error) {
    return fail(errc::internal, "cannot read the worker's reply: " + error.message).value();
  });
}

/// Empty when the message is not the last one.
std::optional<Answer> take(json::object& message, const Workers::OnStatus& on_status) {
  if (json::value* result = message.if_contains("result")) {
    return Answer{std::move(*result)};
  }
  if (const json::value* failure = message.if_contains("error")) {
    const Result<Error> error = decode_reply<Error>(*failure);
    return Answer{fail(error ? *error : error.error())};
  }
  if (const Result<Status> status = decode_reply<Status>(message["status"]); status && on_status) {
    on_status(*status);
  }
  return std::nullopt;
}

json::object request_for(const char* action, const Job& job, const Limits& limits) {
  return {{"action", action},
          {"job", wire::to_json(job)},
          {"host_bytes", limits.host.count()},
          {"device_bytes", limits.device.count()}};
}

auto lost_probe(const Job& job) {
  return [&job](const std::string& end) {
    return fail(errc::probe_failed, fmt::format("the worker that read '{}' {}", job.input.native(), end),
                "/input");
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

Result<> ProcessWorkers::run(const Job& job, const Grant& grant, const std::stop_token& stop,
                             const OnStatus& on_status, const OnPublish& /*on_publish*/) {
  const json::object request{{"action", "run"},
                             {"job", wire::to_json(job)},
                             {"budget_name", options_.budget_name},
                             {"ticket", grant.ticket},
                             {"holder", grant.holder}};
  return ask(request, stop, lost("the worker"), on_status).map([](const json::value& /*nothing*/) {});
}

bool ProcessWorkers::clear_up(const Job& /*job*/, const std::string& /*job_id*/,
                              const std::string& /*receipt*/) {
  return false;
}

Result<std::vector<Device>> ProcessWorkers::devices(const std::stop_token& stop) {
  return ask({{"action", "devices"}}, stop, lost("the worker that listed the GPUs"))
      .and_then(decode_reply<std::vector<Device>>);
}

Answer ProcessWorkers::ask(const json::object& request, const std::stop_token& stop, const OnLoss& on_loss,
                           const OnStatus& on_status) const {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail(errc::internal,
                "cannot make a socket for a worker: " + std::generic_category().message(errno));
  }
  Channel channel{UniqueFd{ends[0]}};
  Result<Child> child = Child::spawn(options_.command, UniqueFd{ends[1]}.get());
  if (!child) {
    return fail(child.error());
  }
  channel.send(request);

  const bool probing = !on_status;
  auto deadline = probing ? Clock::now() + options_.probe_timeout : Clock::time_point::max();
  bool cancelling = false;
  std::optional<Answer> answer;
  while (!answer && !channel.closed() && Clock::now() < deadline) {
    if (stop.stop_requested() && !std::exchange(cancelling, true)) {
      channel.stop_sending();
      deadline = Clock::now() + options_.grace;
    }
    if (std::optional<json::object> message = channel.receive(stop_check_interval)) {
      answer = take(*message, on_status);
    }
  }

  const bool hung = !answer && !channel.closed();
  const std::string end = child->finish(hung ? std::chrono::milliseconds::zero() : options_.grace);
  if (answer) {
    return std::move(*answer);
  }
  if (cancelling) {
    return fail(errc::cancelled, "the job was cancelled");
  }
  return on_loss(hung ? "did not answer in time" : end);
}

}  // namespace tidepool::jobs
