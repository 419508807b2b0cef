#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "service/node/probe_gate.h"
#include "service/queue/record.h"
#include "service/worker/workers.h"

namespace tidepool::cli {

/// Runs a batch's jobs in worker processes, under one budget. A worker starts only once its memory is
/// reserved, so a job that waits holds nothing. Each thread that calls `run` runs one job at a time.
class BatchRunner {
 public:
  struct BatchLimits {
    /// The processors that the running jobs may claim between them. Without a number, none are counted.
    std::optional<std::uint32_t> processors;
    /// How long to wait for memory while only other programs hold it.
    std::chrono::milliseconds wait_timeout = std::chrono::milliseconds::max();
  };
  using OnWait = std::function<void(const Error& why)>;

  /// The workers must outlive it, and join `budget` by its name. `on_wait` is called on any thread when the
  /// batch stands still because other programs hold the memory.
  BatchRunner(jobs::Workers& workers, Budget budget, BatchLimits limits, std::stop_token stop,
              OnWait on_wait);

  /// Plans and runs `record.request`, and leaves the result in `record.status`. A job that fails leaves no
  /// files.
  [[nodiscard]] Result<> run(jobs::Record& record, const jobs::Workers::OnStatus& on_status);

 private:
  /// Calls `work` with a reservation of `floor`, once there is room for it.
  template <class Work>
  [[nodiscard]] auto with_memory(const std::string& holder, const Demand& floor, const Work& work);
  [[nodiscard]] bool only_others_hold_memory() const;
  [[nodiscard]] Result<Reservation> reserve(const std::string& holder, const Demand& floor);
  [[nodiscard]] Result<jobs::Status> admit(const Job& job);
  [[nodiscard]] std::uint32_t processors_for(const jobs::Record& record) const;
  /// Runs the job again for as long as it ends only for lack of memory that the budget can give.
  [[nodiscard]] Result<> run_until_settled(jobs::Record& record, const jobs::Workers::OnStatus& on_status);
  [[nodiscard]] Result<> run_once(jobs::Record& record, const jobs::Grant& grant,
                                  const jobs::Workers::OnStatus& on_status, bool& was_refitted);

  jobs::Workers& workers_;
  Budget budget_;
  const BatchLimits limits_;
  const std::stop_token stop_;
  const OnWait on_wait_;
  const jobs::ProbeCost probe_cost_ = jobs::ProbeCost::here();
  /// How many reservations the batch has finished with.
  std::atomic<std::uint64_t> released_ = 0;

  /// Guards `busy_processors_`. No other lock is taken under it.
  std::mutex mutex_;
  std::condition_variable_any processors_freed_;
  std::uint32_t busy_processors_ = 0;
};

}  // namespace tidepool::cli
