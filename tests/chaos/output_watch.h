#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "pool/unique_fd.h"
#include "tests/chaos/files.h"
#include "tests/chaos/test_jobs.h"

struct inotify_event;

namespace tidepool::test::chaos {

/// The content of an output's final path at some moment.
struct OutputSnapshot {
  std::size_t test_job = 0;
  std::string output;
  Files files;

  bool operator<(const OutputSnapshot& other) const {
    return std::tie(test_job, output, files) < std::tie(other.test_job, other.output, other.files);
  }
};

/// Watches the jobs' folders with inotify, on its own thread. Whenever an entry is added or removed, it reads
/// the files at the final paths. A write to a final path fails the test.
class OutputWatch {
 public:
  /// The jobs' folders must exist.
  OutputWatch(std::filesystem::path media, const std::vector<TestJob>& test_jobs);

  /// Calls `inject`, on the watch's thread, once `names` more entries have appeared in a job's folder. It
  /// replaces any earlier trigger for that job.
  void set_trigger(std::size_t test_job, unsigned names, std::function<void()> inject);
  /// Handles the remaining events, and ends the watch.
  std::set<OutputSnapshot> finish();

 private:
  struct WatchedFolder {
    std::size_t test_job = 0;
    /// Relative to the job's folder.
    std::filesystem::path folder;
  };
  struct Trigger {
    unsigned names_left = 0;
    std::function<void()> inject;
  };

  void watch(const WatchedFolder& watched);
  /// Returns false if no event arrived within 50 ms.
  bool take_events();
  void take(const inotify_event& event, std::set<std::size_t>& changed);
  void count_name(std::size_t test_job);

  const std::filesystem::path media_;
  const std::vector<TestJob>& test_jobs_;
  const UniqueFd inotify_;
  std::map<int, WatchedFolder> watched_;
  std::set<OutputSnapshot> snapshots_;
  std::mutex triggers_mutex_;
  std::map<std::size_t, Trigger> triggers_;
  std::jthread thread_;
};

}  // namespace tidepool::test::chaos
