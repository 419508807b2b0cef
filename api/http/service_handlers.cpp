#include "api/http/handlers.h"
#include "api/http/openapi_text.h"
#include "api/http/query.h"
#include "service/queue/errors.h"
#include "service/wire/forms.h"

namespace tidepool::http {

namespace json = wire::json;

Result<Response> get_budget(const Call& call) {
  const jobs::JobService& desk = call.backing.desk;
  return json_reply(wire::budget_json(desk.budget_name(), desk.stated_limits(), desk.budget()));
}

Result<Response> change_budget(const Call& call) {
  return wire::parse(call.request.body)
      .and_then([&](const json::value& patch) {
        return call.backing.desk.change_limits(
            [&](const StatedLimits& now) { return wire::decode(patch, now); });
      })
      .map_error([](const Error& error) {
        // The decoder takes every document for a job.
        return error.is(errc::invalid_job) ? fail(errc::invalid_setting, error.message, error.field).value()
                                           : error;
      })
      .and_then([&] { return get_budget(call); });
}

Result<Response> get_budget_history(const Call& call) {
  std::optional<jobs::Time> after;
  for (const auto& [name, value] : call.query) {
    const Result<jobs::Time> time =
        name == "after" ? read_time(name, value) : unknown_parameter(name, "after");
    if (!time) {
      return fail(time.error());
    }
    after = *time;
  }
  return json_text(call.backing.history.json(after, jobs::now()));
}

Result<Response> list_gpus(const Call& call) {
  return call.backing.desk.devices().map([&](const std::vector<Device>& devices) {
    const BudgetSnapshot budget = call.backing.desk.budget();
    json::array list;
    for (const Device& device : devices) {
      list.emplace_back(wire::to_json(device)).as_object()["budget"] =
          wire::use_of(budget, Domain::gpu(device.path, !device.memory));
    }
    return json_reply(json::object{{"devices", std::move(list)}});
  });
}

Result<Response> list_presets(const Call& call) {
  return json_reply(json::object{{"presets", wire::to_json(call.backing.presets)}});
}

Result<Response> get_health(const Call& /*call*/) {
  return json_reply(json::object{{"status", "ok"}, {"version", TIDEPOOL_VERSION}});
}

Result<Response> get_readiness(const Call& call) {
  if (const std::optional<Error> obstacle = call.backing.desk.board().obstacle()) {
    return fail(*obstacle);
  }
  return json_reply(json::object{{"status", "ready"}});
}

Result<Response> get_metrics(const Call& call) {
  const jobs::JobService& desk = call.backing.desk;
  return Response{200, "text/plain; version=0.0.4; charset=utf-8",
                  call.backing.metrics.text(desk.budget(), desk.board().census())};
}

Result<Response> get_description(const Call& /*call*/) {
  return Response{200, "application/yaml", openapi_text};
}

}  // namespace tidepool::http
