#pragma once

#include <chrono>
#include <optional>

#include "service/pipeline/run/memory_watch.h"
#include "service/pipeline/run/transcoder.h"
#include "service/pipeline/run/wait_watch.h"

namespace tidepool::pipeline {

/// Follows a transcoder to its end, on the caller's thread. What it is given must outlive it.
class Supervisor {
 public:
  Supervisor(const JobPlan& plan, const RunOptions& options, Allowance& allowance);

  [[nodiscard]] Result<> run(Transcoder& transcoder);
  /// The report as it will be once the files are published.
  [[nodiscard]] Report conclude(std::vector<Report::File> files, const std::vector<Warning>& warnings);
  /// Announces that they are.
  [[nodiscard]] Report finish();

  [[nodiscard]] const MemoryWatch& memory() const { return memory_; }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] Result<> hear(GstMessage* message);
  [[nodiscard]] Result<> watch_memory();
  void measure(const Transcoder& transcoder);
  void measure_resources();
  void announce() const;
  /// Keeps the first warning of each kind, and one for each thing that is dropped.
  void note(std::optional<Warning> warning);

  const JobPlan& plan_;
  const RunOptions& options_;
  Allowance& allowance_;
  MemoryWatch memory_;
  WaitWatch waits_;
  const Clock::time_point start_ = Clock::now();
  Report report_;
};

}  // namespace tidepool::pipeline
