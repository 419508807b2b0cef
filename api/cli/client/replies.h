#pragma once

#include <optional>
#include <string>
#include <vector>

#include "service/queue/record.h"
#include "service/wire/reader.h"

/// What the commands use of a service's replies. Other fields are ignored, since a newer service has more.
namespace tidepool::cli {

struct RemoteJob {
  std::string id;
  jobs::State state{};
  std::string input;
  std::vector<std::string> outputs;
  std::int32_t priority = 0;
  jobs::Labels labels;
  /// Without `effective`, of which only the engine is kept.
  jobs::Status status;
  std::string engine;
  /// Both are empty unless the job is waiting.
  std::string waits_for;
  std::string why_it_waits;
  std::optional<Error> error;
  std::string node;
  std::uint32_t attempts = 0;
  jobs::Time created_at;
  /// The service's whole reply, for `--json`.
  wire::json::value form;
};

struct JobPage {
  std::vector<RemoteJob> jobs;
  std::optional<std::string> next_cursor;
};

struct DomainUse {
  std::string name;
  Bytes limit;
  Bytes reserved;
  Bytes accounted;
  std::optional<Bytes> observed;
};

/// The newest sample of the budget's history. Reading a history without samples leaves it unchanged.
struct MemoryUse {
  std::string time;
  std::vector<DomainUse> domains;
  /// The domains, for `--json`.
  wire::json::value form;
};

struct PresetList {
  wire::Presets presets;
};

/// The body of a refusal.
struct Problem {
  Error error;
};

void read(const wire::JsonNode& node, RemoteJob& into);
void read(const wire::JsonNode& node, JobPage& into);
void read(const wire::JsonNode& node, DomainUse& into);
void read(const wire::JsonNode& node, MemoryUse& into);
void read(const wire::JsonNode& node, PresetList& into);
void read(const wire::JsonNode& node, Problem& into);

}  // namespace tidepool::cli
