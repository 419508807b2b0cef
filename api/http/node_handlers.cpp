#include "api/http/handlers.h"
#include "service/node/roster.h"
#include "service/queue/errors.h"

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

}  // namespace tidepool::http
