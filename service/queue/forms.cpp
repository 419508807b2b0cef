#include "service/queue/forms.h"

#include <boost/json/value_from.hpp>
#include <fmt/format.h>

#include "service/pipeline/spec/location.h"
#include "service/queue/event.h"

namespace tidepool::jobs {

namespace json = wire::json;

namespace {

json::object figures_json(const MemoryFigures& figures, Bytes peak) {
  return {{"floor_bytes", figures.floor.count()},
          {"planned_bytes", figures.planned.count()},
          {"basis", wire::to_json(figures.basis)},
          {"peak_bytes", peak.count()},
          {"accounted_peak_bytes", figures.accounted_peak.count()},
          {"observed_peak_bytes", wire::to_json(figures.observed_peak)}};
}

json::object memory_json(const Memory& memory) {
  json::object device = figures_json(memory.device, memory.device_peak());
  if (memory.gpu) {
    device["name"] = memory.gpu->name();
    device["integrated"] = memory.gpu->is_integrated();
  }
  return {{"host", figures_json(memory.host, memory.host_peak())}, {"device", std::move(device)}};
}

json::object waiting_json(const Waiting& waiting) {
  json::object object{{"reason", wire::to_json(waiting.reason)}, {"message", waiting.message}};
  if (waiting.shortfall) {
    object["shortfall"] = wire::to_json(*waiting.shortfall);
  }
  return object;
}

}  // namespace

// These are outside the unnamed namespace, so that `JsonMembers` finds them by argument-dependent lookup.
static void read(const wire::JsonNode& node, MemoryFigures& into) {
  const wire::JsonMembers members{node};
  members.required("floor_bytes", into.floor);
  members.required("planned_bytes", into.planned);
  members.optional("basis", into.basis);
  members.optional("accounted_peak_bytes", into.accounted_peak);
  members.optional("observed_peak_bytes", into.observed_peak);
}

static void read(const wire::JsonNode& node, Memory& into) {
  const wire::JsonMembers members{node};
  members.required("host", into.host);
  members.required("device", into.device);
  if (const std::optional<wire::JsonNode> device = members.find("device")) {
    std::string name;
    bool integrated = false;
    wire::JsonMembers{*device}.optional("name", name);
    wire::JsonMembers{*device}.optional("integrated", integrated);
    if (!name.empty()) {
      into.gpu = Domain::gpu(name, integrated);
    }
  }
}

json::object to_json(const Webhook& webhook) {
  // The URL's query may hold a secret.
  return {{"url", webhook.url.substr(0, webhook.url.find_first_of("?#"))},
          {"state", wire::to_json(webhook.state)},
          {"attempts", webhook.attempts},
          {"last_error", wire::text_or_null(webhook.last_error)},
          {"next_attempt_at", wire::to_json(webhook.next_attempt_at)}};
}

json::object to_json(const Status& status) {
  return {{"progress", wire::to_json(status.progress)},   {"input", wire::to_json(status.input)},
          {"effective", wire::to_json(status.effective)}, {"memory", memory_json(status.memory)},
          {"outputs", wire::to_json(status.outputs)},     {"warnings", wire::to_json(status.warnings)}};
}

json::object to_json(const Record& record) {
  json::object object{
      {"id", record.id},
      {"state", wire::to_json(record.state)},
      {"waiting", record.waiting ? json::value(waiting_json(*record.waiting)) : json::value()},
      {"request", wire::to_json(pipeline::shown(record.request))},
      {"labels", json::value_from(record.labels)},
      {"webhook", wire::to_json(record.webhook)}};
  for (json::key_value_pair& member : to_json(record.status)) {
    object[member.key()] = std::move(member.value());
  }
  if (record.state == State::failed || record.state == State::cancelled) {
    object["progress"].at("remaining_seconds") = nullptr;
  }
  object["error"] = wire::to_json(record.error);
  object["previous_error"] = wire::to_json(record.previous_error);
  object["node"] = wire::text_or_null(record.node);
  object["attempts"] = record.attempts;
  object["crashes"] = record.crashes;
  object["interruptions"] = record.interruptions;
  object["created_at"] = wire::to_json(record.created_at);
  object["started_at"] = wire::to_json(record.started_at);
  object["finished_at"] = wire::to_json(record.finished_at);
  return object;
}

std::string JobEvent::json() const {
  return fmt::format(R"({{"id":{},"type":"{}","time":"{}","job":{}}})", id ? std::to_string(*id) : "null",
                     type, wire::print_time(time), job);
}

void replace_webhook(std::string& reply, const Webhook& webhook) {
  // Neither text can occur inside a string, where its quotes would be escaped.
  constexpr std::string_view key = R"("webhook":)";
  const std::size_t begin = reply.find(R"("webhook":{)");
  const std::size_t end = reply.find(R"(,"progress":)", begin);
  if (end != std::string::npos) {
    reply.replace(begin + key.size(), end - begin - key.size(), wire::print(to_json(webhook)));
  }
}

void read(const wire::JsonNode& node, Status& into) {
  const wire::JsonMembers members{node};
  members.optional("progress", into.progress);
  members.optional("input", into.input);
  members.optional("effective", into.effective);
  members.required("memory", into.memory);
  members.optional("outputs", into.outputs);
  members.optional("warnings", into.warnings);
  members.optional("waits_for", into.waits_for);
  Bytes on_host;
  Bytes on_device;
  members.optional("observed_host_bytes", on_host);
  members.optional("observed_device_bytes", on_device);
  into.observed = {Domain::host(), on_host};
  if (into.memory.gpu) {
    into.observed = into.observed + Demand{*into.memory.gpu, on_device};
  }
}

json::object plan_json(const JobPlan& plan, const Demand& planned, const Result<>& fit) {
  std::vector<Term> host_terms;
  std::vector<Term> device_terms;
  for (const Term& term : plan.memory.terms) {
    if (term.domain.is_host() || term.domain.is_integrated()) {
      host_terms.push_back(term);
    }
    if (!term.domain.is_host()) {
      device_terms.push_back(term);
    }
  }
  json::object memory = memory_json(Memory::of(plan, planned));
  memory["host"].as_object()["terms"] = wire::to_json(host_terms);
  memory["device"].as_object()["terms"] = wire::to_json(device_terms);
  return {{"request", wire::to_json(pipeline::shown(plan.job))},
          {"input", wire::to_json(plan.input)},
          {"effective", wire::to_json(plan.effective)},
          {"memory", std::move(memory)},
          {"warnings", wire::to_json(plan.warnings)},
          {"fits", fit.has_value()},
          {"error", fit ? json::value() : wire::to_json(fit.error())}};
}

}  // namespace tidepool::jobs
