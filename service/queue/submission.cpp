#include "service/queue/submission.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "service/queue/errors.h"
#include "service/wire/conversions.h"

namespace tidepool::jobs {
namespace {

namespace json = wire::json;
using namespace std::string_view_literals;

constexpr std::size_t longest_key = 255;
constexpr std::size_t longest_label_name = 128;
constexpr std::size_t longest_label_value = 1024;

json::value with_sorted_members(json::value value) {
  if (json::array* items = value.if_array()) {
    for (json::value& item : *items) {
      item = with_sorted_members(std::move(item));
    }
  } else if (json::object* members = value.if_object()) {
    std::map<std::string_view, json::value> sorted;
    for (json::key_value_pair& member : *members) {
      sorted.emplace(member.key(), with_sorted_members(std::move(member.value())));
    }
    json::object object;
    for (auto& [name, member] : sorted) {
      object[name] = std::move(member);
    }
    return object;
  }
  return value;
}

/// The fields that the first release wrote for every job. Its stored requests have them, so they count even
/// at their defaults. Never add to this list.
constexpr std::array original_fields{"input"sv,           "engine"sv,    "priority"sv, "fit"sv,
                                     "allow_truncated"sv, "outputs"sv,   "path"sv,     "video"sv,
                                     "audio"sv,           "subtitles"sv, "overwrite"sv};

/// Removes each later field that has its default. A client that is upgraded between two attempts starts to
/// send such fields, and its request is still the same one.
void remove_added_defaults(json::value& request, const json::value& defaults) {
  if (request.is_array() && defaults.is_array() && !defaults.get_array().empty()) {
    for (json::value& item : request.get_array()) {
      remove_added_defaults(item, defaults.get_array().front());
    }
  }
  json::object* const members = request.if_object();
  // Beside a preset, a field at its default is not redundant, since it overrides the preset.
  if (members == nullptr || !defaults.is_object() || members->contains("preset")) {
    return;
  }
  for (const json::key_value_pair& field : defaults.get_object()) {
    if (json::value* const given = members->if_contains(field.key())) {
      remove_added_defaults(*given, field.value());
      if (*given == field.value() &&
          std::ranges::count(original_fields, std::string_view{field.key()}) == 0) {
        members->erase(field.key());
      }
    }
  }
}

}  // namespace

Result<Idempotency> Idempotency::of(std::string_view key, const json::value& request) {
  if (key.size() >= 2 && key.starts_with('"') && key.ends_with('"')) {
    key = key.substr(1, key.size() - 2);
  }
  if (key.empty() || key.size() > longest_key) {
    return fail(errc::invalid_idempotency_key,
                fmt::format("Idempotency-Key must have 1 to {} bytes, not {}", longest_key, key.size()));
  }
  json::value canonical = request;
  remove_added_defaults(canonical, wire::to_json(Job{.outputs = {Output{}}}));
  return Idempotency{std::string{key}, wire::print(with_sorted_members(std::move(canonical)))};
}

void read(const wire::JsonNode& node, Submission& into, const wire::Presets& presets) {
  wire::read(node, into.job, presets, std::array{"labels"sv, "webhook"sv});
  const wire::JsonMembers members{node};
  if (const std::optional<wire::JsonNode> labels = members.find("labels")) {
    read_labels(*labels, into.labels);
  }
  members.optional("webhook", into.webhook);
}

void read_labels(const wire::JsonNode& node, Labels& into) {
  const json::object* labels = node.value->if_object();
  if (labels == nullptr) {
    node.must_be(R"(an object of strings, such as {"team": "news"})");
    return;
  }
  if (labels->size() > most_labels) {
    node.refuse(errc::invalid_job,
                fmt::format("a job may have {} labels, not {}", most_labels, labels->size()));
    return;
  }
  for (const json::key_value_pair& member : *labels) {
    const std::string name = member.key();
    // A list's filter is NAME=VALUE.
    if (name.empty() || name.size() > longest_label_name || name.find('=') != std::string::npos) {
      node.refuse(errc::invalid_job,
                  fmt::format("a label's name must have 1 to {} bytes, and no '='", longest_label_name));
      return;
    }
    const wire::JsonNode label = node.child(member.value(), name);
    wire::read(label, into[name]);
    if (into[name].size() > longest_label_value) {
      label.must_be(fmt::format("at most {} bytes long", longest_label_value));
    }
  }
}

}  // namespace tidepool::jobs
