#pragma once

#include <map>
#include <optional>
#include <string>

#include <tidepool/pipeline/job.h>

#include "service/wire/presets.h"
#include "service/wire/reader.h"

namespace tidepool::jobs {

/// Names and values that a client attaches to a job in order to find it later.
using Labels = std::map<std::string, std::string>;

inline constexpr std::size_t most_labels = 32;

/// Makes a request safe to repeat.
struct Idempotency {
  std::string key;
  /// The same text for requests that differ only in layout, in the order of their members, and in fields that
  /// were added after the first release and have their defaults. It must stay the same in every release.
  std::string request;

  /// Fails with `invalid_idempotency_key`. The key may be in double quotes, as a structured header has it.
  [[nodiscard]] static Result<Idempotency> of(std::string_view key, const wire::json::value& request);
};

/// A job with the fields that only the service uses. In JSON they form one object.
struct Submission {
  Job job;
  Labels labels;
  /// A URL, which has yet to be checked.
  std::optional<std::string> webhook;
};

void read(const wire::JsonNode& node, Submission& into, const wire::Presets& presets = {});
void read_labels(const wire::JsonNode& node, Labels& into);

}  // namespace tidepool::jobs
