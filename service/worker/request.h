#pragma once

#include "service/net/remote/access.h"
#include "service/wire/reader.h"
#include "service/worker/workers.h"

namespace tidepool::jobs {

/// The one thing that a worker is asked to do.
struct WorkerRequest {
  /// There is one action for each call of `Workers`.
  enum class Action { devices, probe, plan, admit, refit, run, clean_up };

  Action action = Action::devices;
  /// For `probe` it has only an input.
  Job job;
  /// This is set only for a job with a URL. The credentials are sent only if the job names an S3 object.
  std::optional<remote::AccessSettings> remote;

  /// The `SavedProbe::findings` that an earlier worker sent for the job's input, if any.
  std::string findings;

  /// For `refit`; `plan` and `admit` use its limits.
  Refit fitting;
  /// For `probe`, `plan`, `admit` and `refit`.
  Bytes probe_room;

  /// For `run`.
  Grant grant;
  std::string budget_name;
  std::chrono::milliseconds stall_timeout{};
  std::chrono::milliseconds probe_timeout{};

  /// For `clean_up`, with the grant's `run`.
  std::string receipt;
  bool fail_fast = false;
};

[[nodiscard]] std::span<const std::string_view> names_of(WorkerRequest::Action);
[[nodiscard]] wire::json::object to_json(const WorkerRequest& request);
void read(const wire::JsonNode& node, WorkerRequest& into);

}  // namespace tidepool::jobs
