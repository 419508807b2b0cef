#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include <tidepool/pipeline/devices.h>

#include "service/pipeline/probe_limit.h"
#include "service/queue/status.h"

namespace tidepool::jobs {

/// Identifies one attempt at a job. Temporary files are named after both members, so that an abandoned
/// attempt cannot touch those of a later one.
struct RunId {
  std::string job_id;
  std::uint32_t attempt = 1;

  [[nodiscard]] std::string name() const { return job_id + "." + std::to_string(attempt); }
  bool operator==(const RunId&) const = default;
};

/// What a node gives a run: the reservation that holds its floor, and what earlier runs have shown.
struct Grant {
  std::uint64_t ticket = 0;
  std::string holder;
  RunId run;
  pipeline::QueuedRun history;
};

/// How an admitted job is to be planned again.
struct Refit {
  Limits limits;
  /// The memory that the job's stream is known to need beyond its plan.
  UnplannedGrowth growth;
  /// Whether to check first that this machine can write the outputs, as `Workers::admit` does.
  bool checks_outputs = false;
};

/// Does everything that reads media or loads a driver. Each call blocks until its work has ended and its
/// memory is free, fails with `cancelled` soon after `stop`, and may run beside other calls. A call that
/// takes a `room` fails with `probe_needs_room` if the input's header needs more.
class Workers {
 public:
  using OnStatus = std::function<void(const Status&)>;
  using OnPublish = std::function<Result<>(const Publication&)>;

  virtual ~Workers() = default;

  /// Describes an input.
  [[nodiscard]] virtual Result<MediaInfo> probe(const std::filesystem::path& input,
                                                const std::stop_token& stop,
                                                Bytes room = pipeline::usual_probe_room) = 0;

  /// The plan as JSON, whether or not it fits `limits`.
  [[nodiscard]] virtual Result<std::string> plan(const Job& job, const Limits& limits,
                                                 const std::stop_token& stop,
                                                 Bytes room = pipeline::usual_probe_room) = 0;

  /// Plans the job, fits it if it allows that, and refuses it when it cannot fit `limits` or write its
  /// outputs.
  [[nodiscard]] virtual Result<Status> admit(const Job& job, const Limits& limits,
                                             const std::stop_token& stop,
                                             Bytes room = pipeline::usual_probe_room) = 0;

  /// Plans an admitted job again, and fits it if it has `fit`. If no settings are low enough, the result has
  /// the lowest, and is not an error. Its figures leave out the unplanned growth.
  [[nodiscard]] virtual Result<Status> refit(const Job& job, const Refit& how, const std::stop_token& stop,
                                             Bytes room = pipeline::usual_probe_room) = 0;

  /// Runs the job within `grant`, and beyond it on what the node's budget has free. The callbacks run on the
  /// calling thread. `on_status` gets each change, and finally the result. `on_publish` is called once the
  /// outputs are complete, checked and on the disk, before anything appears at a final path; if it fails, the
  /// run fails with its error and publishes nothing. If a job with `fit` outgrows the limit, `on_refit` gets
  /// the plan with lower settings for its next run, and this run fails.
  [[nodiscard]] virtual Result<> run(const Job& job, const Grant& grant, const std::stop_token& stop,
                                     const OnStatus& on_status, const OnPublish& on_publish,
                                     const OnStatus& on_refit = {}) = 0;

  /// Call this after any run that did not report success. `receipt` is the one that the run sent before
  /// publishing, or is empty if it sent none. The result is true if all of the run's outputs are at their
  /// final paths. If it is false, the job can run again, and none of the outputs is there, unless the job has
  /// `overwrite`. Either way, the temporary files of this attempt and of earlier ones are removed. The call
  /// fails if it cannot tell, and may be repeated, even on several nodes at once. Once it has answered, the
  /// run can publish nothing more, even if its process still lives. A finished publication is never undone,
  /// even if an output has been moved since. With `fail_fast` it waits only briefly for a server that does
  /// not answer, and leaves behind what it cannot reach.
  [[nodiscard]] virtual Result<bool> clean_up(const Job& job, const RunId& run, const std::string& receipt,
                                              bool fail_fast = false) = 0;

  [[nodiscard]] virtual Result<std::vector<Device>> devices(const std::stop_token& stop) = 0;
};

}  // namespace tidepool::jobs
