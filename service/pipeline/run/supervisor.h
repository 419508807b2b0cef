#pragma once

#include <chrono>
#include <optional>

#include "service/pipeline/run/memory_monitor.h"
#include "service/pipeline/run/transcoder.h"
#include "service/pipeline/run/wait_timer.h"

namespace tidepool::pipeline {

/// Runs a transcoder to its end on the caller's thread, while it watches the bus, memory, stalls and
/// cancellation. Its arguments must outlive it.
class Supervisor {
 public:
  Supervisor(const JobPlan& plan, const RunOptions& options, JobReservation& reservation);

  [[nodiscard]] Result<> run(Transcoder& transcoder);
  /// The report as it will be once the files are published.
  [[nodiscard]] Report conclude(std::vector<Report::File> files, const std::vector<Warning>& warnings);
  /// Call this once the files are published. It reports the last progress.
  [[nodiscard]] Report finish();

  [[nodiscard]] const MemoryMonitor& memory() const { return memory_; }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Result<> handle_message(GstMessage* message);
  [[nodiscard]] Result<> watch_memory();
  void measure(const Transcoder& transcoder);
  void measure_resources();
  void announce() const;
  /// Adds a warning unless one with its code is already there. Each dropped track or item gets a warning of
  /// its own.
  void note(std::optional<Warning> warning);

  const JobPlan& plan_;
  const RunOptions& options_;
  JobReservation& reservation_;
  MemoryMonitor memory_;
  WaitTimer waits_;
  const Clock::time_point start_ = Clock::now();
  Report report_;
};

}  // namespace tidepool::pipeline
