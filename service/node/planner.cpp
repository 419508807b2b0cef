#include "service/node/planner.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/spec/location.h"
#include "service/pipeline/spec/validation.h"
#include "service/pipeline/storage/conflicts.h"
#include "service/queue/errors.h"
#include "service/queue/waiting.h"
#include "service/wire/conversions.h"

namespace tidepool::jobs {
namespace {

/// Applies `with_limit_setter` to the error in a plan's JSON.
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

Planner::Planner(Workers& workers, const MediaRoot& root, Budget budget, ProbeCost cost, NodeHealth& health,
                 std::function<void()> on_release)
    : workers_(workers),
      root_(root),
      budget_(std::move(budget)),
      cost_(std::move(cost)),
      health_(health),
      on_release_(std::move(on_release)),
      probes_(budget_, on_release_) {}

template <class Ask>
auto Planner::with_room(const Job& job, const std::stop_token& stop, const Ask& ask) {
  const Demand clients{Domain::host(), pipeline::has_urls(job) ? cost_.host_for_urls : Bytes{}};
  const Demand usual = cost_.demand(job.engine != Engine::software) + clients;
  // The memory that GPU drivers and network clients add to a probe is not available for reading the input.
  const Bytes added = usual[Domain::host()] - cost_.host;
  return pipeline::with_probe_room(budget_.limits().host - added, [&](Bytes room) {
    if (room == pipeline::usual_probe_room) {
      const ProbeGate::Pass pass = probes_.enter(usual, stop);
      return ask(room);
    }
    auto answer =
        probes_.reserve_whole(usual + Demand{Domain::host(), room - pipeline::usual_probe_room}, stop)
            .and_then([&](const Reservation& /*held*/) { return ask(room); });
    on_release_();
    return answer;
  });
}

Result<> Planner::check_open() const {
  return health_.error(NodeHealth::draining) ? fail(shutting_down()) : health_.check_root();
}

Result<> Planner::check(const Job& job) const {
  // A path that escapes is the more serious error, so it is reported before a wrong extension.
  return check_open().and_then([&] { return root_.confine_new(job); }).and_then([&] {
    return check_settings(job);
  });
}

Result<> Planner::check_queued(const Job& job) const {
  return check_open().and_then([&] { return root_.confine(job); }).and_then([&] {
    return check_settings(job);
  });
}

Result<> Planner::check_settings(const Job& job) const {
  return validate(job).and_then([&] { return pipeline::check_distinct(root_.outputs_of(job)); });
}

Result<MediaInfo> Planner::probe(const std::filesystem::path& input) {
  // A probe loads no GPU driver.
  const Job job{input, Engine::software};
  return check_open()
      .and_then([&] { return root_.confine_new(job); })
      .and_then([&] { return pipeline::validate_input(input); })
      .and_then([&] {
        return with_room(job, closing_.get_token(),
                         [&](Bytes room) { return workers_.probe(input, closing_.get_token(), room); });
      })
      .map_error([&](Error error) { return explain(std::move(error)); });
}

Result<Status> Planner::admit(const Job& job, const Limits& limits) {
  return with_room(job, closing_.get_token(),
                   [&](Bytes room) { return workers_.admit(job, limits, closing_.get_token(), room); })
      .map_error([&](Error error) { return explain(std::move(error)); });
}

Result<std::string> Planner::plan(const Job& job, const Limits& limits) {
  return check(job)
      .and_then([&] {
        return with_room(job, closing_.get_token(),
                         [&](Bytes room) { return workers_.plan(job, limits, closing_.get_token(), room); });
      })
      .and_then([&](const std::string& text) {
        return plan_with_limit_setter(text, budget_.snapshot(), budget_.stated_limits());
      })
      .map_error([&](Error error) { return explain(std::move(error)); });
}

Result<Status> Planner::refit(const Job& job, const Refit& how, const std::stop_token& stop) {
  return with_room(job, stop, [&](Bytes room) { return workers_.refit(job, how, stop, room); })
      .map([&](Status status) {
        status.memory.add(how.growth);
        return status;
      });
}

Result<std::vector<Device>> Planner::devices() {
  const std::scoped_lock lock{devices_mutex_};
  if (!devices_) {
    const ProbeGate::Pass pass = probes_.enter(cost_.demand(true), closing_.get_token());
    Result<std::vector<Device>> found = workers_.devices(closing_.get_token());
    if (!found) {
      return fail(explain(found.error()));
    }
    devices_ = std::move(*found);
  }
  return *devices_;
}

Error Planner::explain(Error error) const {
  return error.is(errc::cancelled) && is_closing() ? shutting_down() : std::move(error);
}

}  // namespace tidepool::jobs
