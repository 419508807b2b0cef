#include "api/cli/client/replies.h"

#include "service/queue/forms.h"

namespace tidepool::cli {
namespace {

namespace json = wire::json;
using wire::JsonMembers;
using wire::JsonNode;

/// Reads an object as if it did not have the given members.
template <class T>
void read_without(const JsonNode& node, std::initializer_list<std::string_view> keys, T& into) {
  json::value rest = *node.value;
  for (const std::string_view key : keys) {
    if (json::object* members = rest.if_object()) {
      members->erase(key);
    }
  }
  read(JsonNode{&rest, node.pointer, node.fault}, into);
}

void read_request(const JsonMembers& members, RemoteJob& into) {
  members.required("input", into.input);
  members.optional("priority", into.priority);
  if (const std::optional<JsonNode> outputs = members.require("outputs")) {
    for_each_item(*outputs, [&](const JsonNode& output) {
      JsonMembers{output}.required("path", into.outputs.emplace_back());
    });
  }
}

}  // namespace

bool is_plain_name(std::string_view name) {
  return !name.empty() && !name.starts_with('.') &&
         name.find_first_of(std::string_view{"/\0", 2}) == std::string_view::npos;
}

void read(const JsonNode& node, RemoteJob& into) {
  const JsonMembers members{node};
  members.required("id", into.id);
  members.required("state", into.state);
  if (const std::optional<JsonNode> request = members.require("request")) {
    read_request(JsonMembers{*request}, into);
  }
  if (const std::optional<JsonNode> labels = members.find("labels")) {
    jobs::read_labels(*labels, into.labels);
  }
  // `effective` may fail to decode, because settings are read strictly and a newer service may have more.
  read_without(node, {"effective"}, into.status);
  if (const std::optional<JsonNode> effective = members.find("effective")) {
    JsonMembers{*effective}.required("engine", into.engine);
    (void)wire::decode<Effective>(*effective->value).map([&](Effective known) {
      into.status.effective = std::move(known);
    });
  }
  if (const std::optional<JsonNode> waiting = members.find("waiting")) {
    JsonMembers{*waiting}.required("reason", into.waits_for);
    JsonMembers{*waiting}.required("message", into.why_it_waits);
  }
  if (into.state == jobs::State::failed || into.state == jobs::State::cancelled) {
    members.required("error", into.error);
  }
  members.optional("node", into.node);
  members.optional("attempts", into.attempts);
  members.required("created_at", into.created_at);
  into.form = *node.value;
}

void read(const JsonNode& node, JobPage& into) {
  const JsonMembers members{node};
  members.required("jobs", into.jobs);
  members.optional("next_cursor", into.next_cursor);
}

void read(const JsonNode& node, DomainUse& into) {
  const JsonMembers members{node};
  members.required("name", into.name);
  members.required("limit_bytes", into.limit);
  members.required("reserved_bytes", into.reserved);
  members.required("allocated_bytes", into.accounted);
  members.optional("observed_bytes", into.observed);
}

void read(const JsonNode& node, MemoryUse& into) {
  std::optional<JsonNode> newest;
  if (const std::optional<JsonNode> samples = JsonMembers{node}.require("samples")) {
    for_each_item(*samples, [&](const JsonNode& sample) { newest = sample; });
  }
  if (const std::optional<JsonNode> domains =
          newest ? JsonMembers{*newest}.require("domains") : std::nullopt) {
    JsonMembers{*newest}.required("time", into.time);
    read(*domains, into.domains);
    into.form = *domains->value;
  }
}

void read(const JsonNode& node, PresetList& into) {
  if (const std::optional<JsonNode> presets = JsonMembers{node}.require("presets")) {
    for_each_item(*presets, [&](const JsonNode& preset) {
      std::string name;
      JsonMembers{preset}.required("name", name);
      // A preset is read strictly, because ignoring an unknown setting would submit a different job.
      read_without(preset, {"name", "built_in"}, into.presets[name]);
    });
  }
}

void read(const JsonNode& node, RemoteEntry& into) {
  const JsonMembers members{node};
  std::string type;
  members.required("name", into.name);
  members.required("type", type);
  members.optional("size_bytes", into.size);
  into.is_folder = type == "folder";
  if (!is_plain_name(into.name)) {
    node.must_be("an entry with a plain name");
  }
}

void read(const JsonNode& node, RemoteListing& into) {
  const JsonMembers members{node};
  members.required("entries", into.entries);
  members.optional("next_cursor", into.next_cursor);
}

void read(const JsonNode& node, Problem& into) {
  const JsonMembers members{node};
  members.required("code", into.error.code);
  members.required("detail", into.error.message);
  members.required("retryable", into.error.retryable);
  members.optional("field", into.error.field);
  members.optional("shortfall", into.error.shortfall);
}

}  // namespace tidepool::cli
