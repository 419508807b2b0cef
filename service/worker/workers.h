#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include <tidepool/pipeline/devices.h>

#include "service/pipeline/probe_limit.h"
#include "service/queue/status.h"

namespace tidepool::jobs {

/// One attempt at a job. Its temporary files are named after both, so that an attempt which has been given up
/// cannot touch those of a later one.
struct RunId {
  std::string job_id;
  std::uint32_t attempt = 1;

  [[nodiscard]] std::string name() const { return job_id + "." + std::to_string(attempt); }
  bool operator==(const RunId&) const = default;
};

/// The reservation that holds a job's floor.
struct Grant {
  std::uint64_t ticket = 0;
  std::string holder;
  RunId run;
};

/// How an admitted job is to be planned again.
struct Refit {
  Limits limits;
  /// What its stream is known to need beyond its plan.
  UnplannedGrowth rise;
  /// First find out whether this machine could write its outputs, as `Workers::admit` does.
  bool checks_outputs = false;
};

/// How long clearing up waits for a server that is silent.
enum class Haste {
  /// As long as the settings say.
  patient,
  /// A moment. What it cannot reach is left behind.
  hurried,
};

/// Does everything that reads media or loads a driver. Each call blocks until its work has ended and its
/// memory is free, ends soon after `stop` with `cancelled`, and may run beside others. Those that take a
/// `room` fail with `probe_needs_room` if the input's header needs more.
class Workers {
 public:
  using OnStatus = std::function<void(const Status&)>;
  using OnPublish = std::function<Result<>(const Publication&)>;

  virtual ~Workers() = default;

  /// The plan as JSON, whether or not it fits `limits`.
  [[nodiscard]] virtual Result<std::string> plan(const Job& job, const Limits& limits,
                                                 const std::stop_token& stop,
                                                 Bytes room = pipeline::usual_probe_room) = 0;

  /// Plans the job, fits it if it allows that, and refuses it when it cannot fit `limits` or write its
  /// outputs.
  [[nodiscard]] virtual Result<Status> admit(const Job& job, const Limits& limits,
                                             const std::stop_token& stop,
                                             Bytes room = pipeline::usual_probe_room) = 0;

  /// Plans an admitted job again, and fits it if it allows that. Where no settings are enough it gives the
  /// lowest, and not an error. The figures leave the rise out.
  [[nodiscard]] virtual Result<Status> refit(const Job& job, const Refit& how, const std::stop_token& stop,
                                             Bytes room = pipeline::usual_probe_room) = 0;

  /// Runs the job within `grant`, and beyond it on what the scheduler's budget has free. `on_status` is
  /// called on the calling thread, the last time with the result. So is `on_publish`, once the outputs are
  /// complete, checked and on the disk, and before anything appears at a final path. If it fails, the run
  /// fails with its error and publishes nothing.
  [[nodiscard]] virtual Result<> run(const Job& job, const Grant& grant, const std::stop_token& stop,
                                     const OnStatus& on_status, const OnPublish& on_publish) = 0;

  /// For after a run that did not report success, whatever ended it. `receipt` is that of its publication, or
  /// empty if it came to none. True means that all its outputs are at their final paths. Otherwise the job
  /// can run again, and none is, unless it has `overwrite`. Either way its temporary files are removed, and
  /// those of earlier attempts. It fails when it cannot tell, and may be repeated, also on several nodes at
  /// once. Once it has answered, the run can publish nothing more, even if it still lives. A publication that
  /// was finished is never taken back, even if an output has been moved since.
  [[nodiscard]] virtual Result<bool> clear_up(const Job& job, const RunId& run, const std::string& receipt,
                                              Haste haste = Haste::patient) = 0;

  [[nodiscard]] virtual Result<std::vector<Device>> devices(const std::stop_token& stop) = 0;
};

}  // namespace tidepool::jobs
