#include <array>

#include "service/wire/conversions.h"

namespace tidepool::wire {
namespace {

using namespace std::string_view_literals;

std::optional<Bytes> size_in(const json::value& value) {
  if (const json::string* text = value.if_string()) {
    return parse_bytes(*text);
  }
  boost::system::error_code error;
  const Bytes size{value.to_number<std::uint64_t>(error)};
  return error || size.overflowed() ? std::nullopt : std::optional{size};
}

void read_limit(const JsonNode& domain, std::optional<Bytes>& into) {
  const JsonMembers members{domain};
  members.allow_only(std::array{"limit_bytes"sv});
  const std::optional<JsonNode> limit = members.find("limit_bytes");
  if (!limit) {
    domain.refuse(errc::invalid_job, domain.pointer + " needs limit_bytes");
    return;
  }
  into = size_in(*limit->value);
  if (!into && *limit->value != "auto") {
    limit->must_be(R"(a whole number of bytes, a size such as "512MiB", or "auto")");
  }
}

json::value process_or_null(int process) { return process == 0 ? json::value() : json::value(process); }

}  // namespace

json::object domain_budget_json(const BudgetSnapshot& budget, const Domain& domain) {
  const Bytes limit = budget.limits.of(domain);
  const Bytes reserved = budget.reserved[domain];
  json::array holders;
  for (const BudgetSnapshot::Holder& holder : budget.holders) {
    if (holder.reserved[domain] > Bytes{}) {
      holders.push_back(json::object{{"name", holder.name},
                                     {"process", holder.process},
                                     {"reserved_bytes", holder.reserved[domain].count()},
                                     {"floor_bytes", holder.floor[domain].count()},
                                     {"allocated_bytes", holder.allocated[domain].count()},
                                     {"idle_bytes", holder.idle[domain].count()},
                                     {"outside_pools_bytes", holder.outside_pools[domain].count()},
                                     {"unplanned_bytes", holder.unplanned[domain].count()}});
    }
  }
  json::array waiters;
  for (const BudgetSnapshot::Waiter& waiter : budget.waiters) {
    if (waiter.floor[domain] > Bytes{}) {
      waiters.push_back(json::object{
          {"name", waiter.name}, {"process", waiter.process}, {"floor_bytes", waiter.floor[domain].count()}});
    }
  }
  return {
      {"name", domain.name()},
      {"limit_bytes", limit.count()},
      {"limit_set_by", process_or_null(domain.is_host() ? budget.host_limit_from : budget.device_limit_from)},
      {"reserved_bytes", reserved.count()},
      {"available_bytes", (limit - reserved).count()},
      {"floor_bytes", budget.floors[domain].count()},
      {"allocated_bytes", budget.allocated[domain].count()},
      {"idle_bytes", budget.idle[domain].count()},
      {"outside_pools_bytes", budget.outside_pools[domain].count()},
      {"unplanned_bytes", budget.unplanned[domain].count()},
      {"holders", std::move(holders)},
      {"waiters", std::move(waiters)}};
}

json::object budget_json(const std::string& name, const StatedLimits& stated, const BudgetSnapshot& budget) {
  Demand wanted = budget.reserved;
  for (const BudgetSnapshot::Waiter& waiter : budget.waiters) {
    wanted = larger_of(std::move(wanted), waiter.floor);
  }
  json::array in_use;
  for (const auto& [domain, bytes] : wanted) {
    if (!domain.is_host()) {
      in_use.push_back(domain_budget_json(budget, domain));
    }
  }
  json::object host = domain_budget_json(budget, Domain::host());
  host["stated_limit_bytes"] = to_json(stated.host);
  return {{"name", name},
          {"pressure", budget.pressure},
          {"host", std::move(host)},
          {"device", json::object{{"limit_bytes", budget.limits.device.count()},
                                  {"limit_set_by", process_or_null(budget.device_limit_from)},
                                  {"stated_limit_bytes", to_json(stated.device)},
                                  {"in_use", std::move(in_use)}}}};
}

void read(const JsonNode& node, StatedLimits& into) {
  const JsonMembers members{node};
  members.allow_only(std::array{"host"sv, "device"sv});
  const std::optional<JsonNode> host = members.find("host");
  const std::optional<JsonNode> device = members.find("device");
  if (host) {
    read_limit(*host, into.host);
  }
  if (device) {
    read_limit(*device, into.device);
  }
  if (!host && !device) {
    node.refuse(errc::invalid_job, R"(give host, device or both, as in {"host": {"limit_bytes": "2GiB"}})");
  }
}

}  // namespace tidepool::wire
