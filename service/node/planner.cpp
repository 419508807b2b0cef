#include "service/node/planner.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/storage/address.h"
#include "service/pipeline/storage/places.h"
#include "service/queue/errors.h"
#include "service/queue/waiting.h"
#include "service/wire/forms.h"

namespace tidepool::jobs {
namespace {

/// `with_limit_setter` for the error in a plan's JSON.
Result<std::string> plan_with_limit_setter(const std::string& text, const BudgetSnapshot& budget,
                                           const StatedLimits& own) {
  return wire::parse(text).map([&](wire::json::value plan) {
    wire::json::value* form = plan.is_object() ? plan.as_object().if_contains("error") : nullptr;
    if (form == nullptr || form->is_null()) {
      return text;
    }
    if (const Result<Error> error = wire::decode<Error>(*form)) {
      *form = wire::to_json(with_limit_setter(*error, budget, own));
    }
    return wire::print(plan);
  });
}

}  // namespace

Planner::Planner(Workers& workers, const MediaRoot& root, Budget budget, ProbeCost cost, Hooks hooks)
    : workers_(workers),
      root_(root),
      budget_(std::move(budget)),
      cost_(std::move(cost)),
      hooks_(std::move(hooks)),
      probes_(budget_, hooks_.on_release) {}

template <class Ask>
auto Planner::probe(const Job& job, const std::stop_token& stop, const Ask& ask) {
  const Demand clients{Domain::host(), pipeline::has_addresses(job) ? cost_.host_for_addresses : Bytes{}};
  const Demand usual = cost_.demand(job.engine != Engine::software) + clients;
  // What GPUs and clients add to a probe is not there for the input.
  const Bytes added = usual[Domain::host()] - cost_.host;
  return pipeline::with_probe_room(budget_.limits().host - added, [&](Bytes room) {
    if (room == pipeline::usual_probe_room) {
      const ProbeGate::Pass pass = probes_.enter(usual, stop);
      return ask(room);
    }
    auto answer =
        probes_.reserve_whole(usual + Demand{Domain::host(), room - pipeline::usual_probe_room}, stop)
            .and_then([&](const Reservation& /*held*/) { return ask(room); });
    hooks_.on_release();
    return answer;
  });
}

Result<> Planner::check(const Job& job) const {
  // A path that escapes is the graver fault, so it is named before a wrong extension.
  return hooks_.is_open()
      .and_then([&] { return root_.confine(job); })
      .and_then([&] { return validate(job); })
      .and_then([&] { return pipeline::check_distinct(root_.outputs_of(job)); });
}

Result<Status> Planner::admit(const Job& job, const Limits& limits) {
  return probe(job, hooks_.closing,
               [&](Bytes room) { return workers_.admit(job, limits, hooks_.closing, room); })
      .map_error([&](Error error) { return explain(std::move(error)); });
}

Result<std::string> Planner::plan(const Job& job, const Limits& limits) {
  return check(job)
      .and_then([&] {
        return probe(job, hooks_.closing,
                     [&](Bytes room) { return workers_.plan(job, limits, hooks_.closing, room); });
      })
      .and_then([&](const std::string& text) {
        return plan_with_limit_setter(text, budget_.snapshot(), budget_.stated_limits());
      })
      .map_error([&](Error error) { return explain(std::move(error)); });
}

Result<Status> Planner::refit(const Job& job, const Refit& how, const std::stop_token& stop) {
  return probe(job, stop, [&](Bytes room) { return workers_.refit(job, how, stop, room); })
      .map([&](Status status) {
        status.memory.add(how.rise);
        return status;
      });
}

Result<std::vector<Device>> Planner::devices() {
  const std::scoped_lock lock{devices_mutex_};
  if (!devices_) {
    const ProbeGate::Pass pass = probes_.enter(cost_.demand(true), hooks_.closing);
    Result<std::vector<Device>> found = workers_.devices(hooks_.closing);
    if (!found) {
      return fail(explain(found.error()));
    }
    devices_ = std::move(*found);
  }
  return *devices_;
}

Error Planner::explain(Error error) const {
  return error.is(errc::cancelled) && hooks_.closing.stop_requested() ? shutting_down() : std::move(error);
}

}  // namespace tidepool::jobs
