#pragma once

#include <random>

#include "tests/chaos/client.h"
#include "tests/chaos/output_watch.h"
#include "tests/chaos/process_handle.h"

namespace tidepool::test::chaos {

/// Runs the service, injects each job's planned faults and some random ones, and restarts the service
/// whenever it exits. Only one thread may use it.
class FaultInjector {
 public:
  struct Context {
    std::filesystem::path media;
    std::filesystem::path state;
    const std::vector<TestJob>& test_jobs;
    Client& client;
    OutputWatch& watch;
  };

  FaultInjector(Context context, std::uint32_t seed);
  FaultInjector(const FaultInjector&) = delete;
  FaultInjector& operator=(const FaultInjector&) = delete;
  /// Ends the watch, whose triggers refer to this object, and kills any remaining worker.
  ~FaultInjector();

  /// Call it every few milliseconds.
  void step();
  /// Stops injecting faults, and returns a service that has had none.
  [[nodiscard]] Service& stop_injecting();

  /// The number of workers still alive, from this or any earlier run of the service.
  [[nodiscard]] std::size_t workers_left();
  /// How many faults of each kind hit a live process, keyed by a description.
  [[nodiscard]] std::map<std::string, unsigned> counts() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct JobRun {
    std::size_t faults_injected = 0;
    pid_t worker = 0;
  };

  void start_service();
  void check_exit();
  void find_workers();
  void schedule_fault(const TestJob& test_job, const ProcessHandle& worker);
  void inject_at_random();
  /// Any thread may call it.
  void inject(FaultKind kind, const std::string& when, const ProcessHandle& target, std::size_t test_job = 0);

  const Context context_;
  std::mt19937 random_;
  std::optional<Service> service_;
  std::optional<ProcessHandle> service_process_;
  std::vector<ProcessHandle> workers_;
  std::vector<JobRun> runs_;
  std::multimap<Clock::time_point, std::function<void()>> due_;
  std::size_t random_faults_ = 0;

  mutable std::mutex mutex_;
  std::map<std::string, unsigned> counts_;
  /// The exit statuses that the signals sent to the current service could cause.
  std::set<int> expected_exits_;
  /// Set while a running job is near the number of interruptions that would fail it.
  bool protect_service_ = false;
  bool stopped_ = false;
};

}  // namespace tidepool::test::chaos
