#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace tidepool::test::chaos {

enum class FaultKind { kill_worker, kill_service, terminate_service, stop_worker, cancel };

/// A fault that is injected into one run of a job.
struct Fault {
  FaultKind kind = FaultKind::kill_worker;
  /// Counted from when the worker is seen to have opened its outputs.
  std::chrono::milliseconds delay{};
  /// If not 0, the fault is injected instead when this many directory entries have appeared in the job's
  /// folder, which happens while the outputs are being published.
  unsigned at_name = 0;
};

/// One job, and the faults that are planned for it.
struct TestJob {
  std::size_t number = 0;
  /// Relative to `folder`.
  std::vector<std::string> outputs;
  /// The input is `cut.mkv`, which is admitted and then fails.
  bool bad_input = false;
  /// The job replaces existing files.
  bool overwrite = false;
  /// The client hangs up on its first submission, and sends it again.
  bool loses_reply = false;
  /// The job is cancelled as soon as it is accepted.
  bool cancelled_at_once = false;
  /// One fault for each run, until they are used up.
  std::vector<Fault> faults;

  /// Relative to the media root. No other job writes there.
  [[nodiscard]] std::string folder() const { return "out/" + std::to_string(number); }
  [[nodiscard]] std::string json() const;
};

/// The folder, within a job's own, that the job has to create.
inline constexpr const char* missing_folder = "new";

/// Any 24 jobs or more include every kind of job and every kind of fault, whatever the seed.
[[nodiscard]] std::vector<TestJob> make_test_jobs(std::uint32_t seed, std::size_t count);

/// The number of the job that writes `path`, which is relative to the media root.
[[nodiscard]] std::size_t test_job_writing(const std::string& path);

}  // namespace tidepool::test::chaos
