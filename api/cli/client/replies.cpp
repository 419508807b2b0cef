#include "api/cli/client/replies.h"

#include "service/queue/forms.h"

namespace tidepool::cli {
namespace {

namespace json = wire::json;
using wire::Members;
using wire::Node;

/// Reads an object as if it did not have the given members.
template <class T>
void read_without(const Node& node, std::initializer_list<std::string_view> keys, T& into) {
  json::value rest = *node.value;
  for (const std::string_view key : keys) {
    if (json::object* members = rest.if_object()) {
      members->erase(key);
    }
  }
  read(Node{&rest, node.pointer, node.fault}, into);
}

void read_request(const Members& members, RemoteJob& into) {
  members.required("input", into.input);
  members.optional("priority", into.priority);
  if (const std::optional<Node> outputs = members.require("outputs")) {
    for_each_item(*outputs,
                  [&](const Node& output) { Members{output}.required("path", into.outputs.emplace_back()); });
  }
}

}  // namespace

void read(const Node& node, RemoteJob& into) {
  const Members members{node};
  members.required("id", into.id);
  members.required("state", into.state);
  if (const std::optional<Node> request = members.require("request")) {
    read_request(Members{*request}, into);
  }
  if (const std::optional<Node> labels = members.find("labels")) {
    jobs::read_labels(*labels, into.labels);
  }
  // `effective` is left out because settings are read strictly, and a newer service may have more of them.
  read_without(node, {"effective"}, into.status);
  if (const std::optional<Node> effective = members.find("effective")) {
    Members{*effective}.required("engine", into.engine);
  }
  if (const std::optional<Node> waiting = members.find("waiting")) {
    Members{*waiting}.required("reason", into.waits_for);
    Members{*waiting}.required("message", into.why_it_waits);
  }
  if (into.state == jobs::State::failed || into.state == jobs::State::cancelled) {
    members.required("error", into.error);
  }
  members.optional("node", into.node);
  members.optional("attempts", into.attempts);
  members.required("created_at", into.created_at);
  into.form = *node.value;
}

void read(const Node& node, JobPage& into) {
  const Members members{node};
  members.required("jobs", into.jobs);
  members.optional("next_cursor", into.next_cursor);
}

void read(const Node& node, DomainUse& into) {
  const Members members{node};
  members.required("name", into.name);
  members.required("limit_bytes", into.limit);
  members.required("reserved_bytes", into.reserved);
  members.required("allocated_bytes", into.accounted);
  members.optional("observed_bytes", into.observed);
}

void read(const Node& node, MemoryUse& into) {
  std::optional<Node> newest;
  if (const std::optional<Node> samples = Members{node}.require("samples")) {
    for_each_item(*samples, [&](const Node& sample) { newest = sample; });
  }
  if (const std::optional<Node> domains = newest ? Members{*newest}.require("domains") : std::nullopt) {
    Members{*newest}.required("time", into.time);
    read(*domains, into.domains);
    into.form = *domains->value;
  }
}

void read(const Node& node, PresetList& into) {
  if (const std::optional<Node> presets = Members{node}.require("presets")) {
    for_each_item(*presets, [&](const Node& preset) {
      std::string name;
      Members{preset}.required("name", name);
      // A preset is read strictly, because ignoring an unknown setting would submit a different job.
      read_without(preset, {"name", "built_in"}, into.presets[name]);
    });
  }
}

void read(const Node& node, Problem& into) {
  const Members members{node};
  members.required("code", into.error.code);
  members.required("detail", into.error.message);
  members.required("retryable", into.error.retryable);
  members.optional("field", into.error.field);
  members.optional("shortfall", into.error.shortfall);
}

}  // namespace tidepool::cli
