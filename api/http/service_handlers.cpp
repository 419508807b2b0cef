#include "api/http/handlers.h"
#include "api/http/openapi_text.h"
#include "service/node/roster.h"
#include "service/queue/errors.h"
#include "service/wire/conversions.h"

namespace tidepool::http {
namespace {

namespace json = wire::json;

Result<Response> set_drained(const RouteCall& call, bool drained) {
  if (call.context.roster == nullptr) {
    return fail(errc::node_not_found, "this service has its own store, and so no nodes");
  }
  return call.context.roster->set_drained(call.path_parameter, drained).map([](const cluster::Peer& peer) {
    return json_reply(to_json(peer));
  });
}

}  // namespace

Result<Response> list_nodes(const RouteCall& call) {
  cluster::Roster* roster = call.context.roster;
  return (roster == nullptr ? cluster::Peers{} : roster->read()).map([](const cluster::Peers& peers) {
    json::array list;
    for (const cluster::Peer& peer : peers) {
      list.push_back(to_json(peer));
    }
    return json_reply(json::object{{"nodes", std::move(list)}});
  });
}

Result<Response> drain_node(const RouteCall& call) { return set_drained(call, true); }

Result<Response> resume_node(const RouteCall& call) { return set_drained(call, false); }

Result<Response> get_budget(const RouteCall& call) {
  const jobs::JobService& service = call.context.service;
  return json_reply(wire::budget_json(service.budget_name(), service.stated_limits(), service.budget()));
}

Result<Response> change_budget(const RouteCall& call) {
  return wire::parse(call.request.body)
      .and_then([&](const json::value& patch) {
        return call.context.service.change_limits(
            [&](const StatedLimits& now) { return wire::decode(patch, now); });
      })
      .map_error([](const Error& error) {
        // The JSON decoder reports any wrong value as `invalid_job`, but this document is not a job.
        return error.is(errc::invalid_job) ? fail(errc::invalid_setting, error.message, error.field).value()
                                           : error;
      })
      .and_then([&] { return get_budget(call); });
}

Result<Response> get_budget_history(const RouteCall& call) {
  std::optional<jobs::Time> after;
  for (const auto& [name, value] : call.query) {
    const Result<jobs::Time> time =
        name == "after" ? read_time(name, value) : unknown_parameter(name, "after");
    if (!time) {
      return fail(time.error());
    }
    after = *time;
  }
  return json_text(call.context.history.json(after, jobs::now()));
}

Result<Response> list_gpus(const RouteCall& call) {
  return call.context.service.devices().map([&](const std::vector<Device>& devices) {
    const BudgetSnapshot budget = call.context.service.budget();
    json::array list;
    for (const Device& device : devices) {
      list.emplace_back(wire::to_json(device)).as_object()["budget"] =
          wire::domain_budget_json(budget, Domain::gpu(device.path, !device.memory));
    }
    return json_reply(json::object{{"devices", std::move(list)}});
  });
}

Result<Response> list_presets(const RouteCall& call) {
  return json_reply(json::object{{"presets", wire::to_json(call.context.presets)}});
}

Result<Response> get_health(const RouteCall& /*call*/) {
  return json_reply(json::object{{"status", "ok"}, {"version", TIDEPOOL_VERSION}});
}

Result<Response> get_readiness(const RouteCall& call) {
  if (const std::optional<Error> obstacle = call.context.service.view().obstacle()) {
    return fail(*obstacle);
  }
  return json_reply(json::object{{"status", "ready"}});
}

Result<Response> get_metrics(const RouteCall& call) {
  const jobs::JobService& service = call.context.service;
  return Response{200, "text/plain; version=0.0.4; charset=utf-8",
                  call.context.metrics.text(service.budget(), service.view().summary())};
}

Result<Response> get_openapi(const RouteCall& /*call*/) {
  return Response{200, "application/yaml", openapi_text};
}

}  // namespace tidepool::http
