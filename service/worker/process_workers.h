#pragma once

#include <chrono>
#include <memory>
#include <string_view>

#include "service/net/remote/access.h"
#include "service/worker/child.h"
#include "service/worker/known_inputs.h"
#include "service/worker/workers.h"

namespace tidepool::jobs {

struct WorkerOptions {
  /// The command that runs `worker_main`.
  ChildCommand command;
  /// The name of the node's budget, which a worker joins to run a job.
  std::string budget_name;

  /// A worker that is still there this long after a cancel, or after its answer, is killed.
  std::chrono::milliseconds grace{1000};
  /// The timeout for planning, listing devices and cleaning up. It allows for GStreamer's first scan of its
  /// plugins.
  std::chrono::milliseconds probe_timeout = std::chrono::seconds{60};
  /// A run that makes no progress for this long fails as `stalled`.
  std::chrono::milliseconds stall_timeout = std::chrono::seconds{60};
  /// Called with each line that a worker prints, on the thread that started the worker. Long lines are cut,
  /// and lines that come too fast are left out. A line may hold any bytes. The id is empty unless the worker
  /// runs a job.
  std::function<void(const std::string& job_id, std::string_view line)> on_output;
  /// The hosts, buckets and credentials for jobs that have URLs.
  remote::AccessSettings remote;
  /// These two are as for `KnownInputs`.
  std::filesystem::path media_root;
  std::chrono::seconds admission_lifetime{};
};

/// Gives each call a process of its own, so that a crash or a hang in a demuxer, a codec or a driver costs
/// that call alone. Each worker is given what earlier ones found out about its input, and a call whose answer
/// is already known starts no process.
class ProcessWorkers final : public Workers {
 public:
  explicit ProcessWorkers(WorkerOptions options)
      : options_(std::move(options)),
        known_(std::make_unique<KnownInputs>(options_.media_root, options_.admission_lifetime)) {}

  Result<MediaInfo> probe(const std::filesystem::path& input, const std::stop_token& stop,
                          Bytes room = pipeline::usual_probe_room) override;
  Result<std::string> plan(const Job& job, const Limits& limits, const std::stop_token& stop,
                           Bytes room = pipeline::usual_probe_room) override;
  Result<Status> admit(const Job& job, const Limits& limits, const std::stop_token& stop,
                       Bytes room = pipeline::usual_probe_room) override;
  Result<Status> refit(const Job& job, const Refit& how, const std::stop_token& stop,
                       Bytes room = pipeline::usual_probe_room) override;
  Result<> run(const Job& job, const Grant& grant, const std::stop_token& stop, const OnStatus& on_status,
               const OnPublish& on_publish, const OnStatus& on_refit = {}) override;
  Result<bool> clean_up(const Job& job, const RunId& run, const std::string& receipt,
                        bool fail_fast = false) override;
  Result<std::vector<Device>> devices(const std::stop_token& stop) override;

 private:
  WorkerOptions options_;
  std::unique_ptr<KnownInputs> known_;
};

}  // namespace tidepool::jobs
