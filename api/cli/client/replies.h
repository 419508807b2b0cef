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
  /// Its `effective` is empty if the service is newer and has settings that this program lacks.
  jobs::Status status;
  std::string engine;
  /// Both are empty unless the job is waiting.
  std::string waits_for;
  std::string why_it_waits;
  std::optional<Error> error;
  std::string node;
  std::uint32_t attempts = 0;
  jobs::Time created_at;
  /// Only in the answer to a submission: an earlier request with the same key made the job.
  bool replayed = false;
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

/// Whether the name can only stand for a visible entry of the folder that it is appended to.
[[nodiscard]] bool is_plain_name(std::string_view name);

/// A file or a folder in the service's media root. A reply is refused unless each name is plain.
struct RemoteEntry {
  std::string name;
  bool is_folder = false;
  Bytes size;
};

struct RemoteListing {
  std::vector<RemoteEntry> entries;
  std::optional<std::string> next_cursor;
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
void read(const wire::JsonNode& node, RemoteEntry& into);
void read(const wire::JsonNode& node, RemoteListing& into);
void read(const wire::JsonNode& node, Problem& into);

}  // namespace tidepool::cli
