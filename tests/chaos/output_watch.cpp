#include "tests/chaos/output_watch.h"

#include <algorithm>
#include <array>

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/inotify.h>

namespace tidepool::test::chaos {

namespace fs = std::filesystem;

OutputWatch::OutputWatch(fs::path media, const std::vector<TestJob>& test_jobs)
    : media_(std::move(media)), test_jobs_(test_jobs), inotify_(::inotify_init1(IN_CLOEXEC)) {
  for (const TestJob& test_job : test_jobs_) {
    watch({test_job.number, {}});
    watch({test_job.number, missing_folder});
  }
  if (watched_.size() < test_jobs_.size()) {
    throw std::runtime_error{"inotify cannot watch the output folders"};
  }
  thread_ = std::jthread{[this](const std::stop_token& stop) {
    while (take_events() || !stop.stop_requested()) {
    }
  }};
}

void OutputWatch::set_trigger(std::size_t test_job, unsigned names, std::function<void()> inject) {
  const std::scoped_lock lock{triggers_mutex_};
  triggers_[test_job] = {names, std::move(inject)};
}

std::set<OutputSnapshot> OutputWatch::finish() {
  thread_ = {};
  return std::move(snapshots_);
}

void OutputWatch::watch(const WatchedFolder& watched) {
  const fs::path folder = media_ / test_jobs_[watched.test_job].folder() / watched.folder;
  const int watch =
      ::inotify_add_watch(inotify_.get(), folder.c_str(), IN_CREATE | IN_MOVE | IN_DELETE | IN_MODIFY);
  if (watch >= 0) {
    watched_[watch] = watched;
  }
}

bool OutputWatch::take_events() {
  if (pollfd ready{.fd = inotify_.get(), .events = POLLIN}; ::poll(&ready, 1, 50) != 1) {
    return false;
  }
  alignas(inotify_event) std::array<char, 16384> events{};
  const ssize_t size = ::read(inotify_.get(), events.data(), events.size());
  std::set<std::size_t> changed;
  for (ssize_t at = 0; at < size;) {
    const auto& event = *reinterpret_cast<const inotify_event*>(&events.at(at));
    take(event, changed);
    at += static_cast<ssize_t>(sizeof event + event.len);
  }
  // The outputs are read after the triggers have run, so that a fault comes in time and its effect is seen.
  for (const std::size_t test_job : changed) {
    for (const std::string& output : test_jobs_[test_job].outputs) {
      if (Files files = read_output(media_ / test_jobs_[test_job].folder(), output); !files.empty()) {
        snapshots_.insert({test_job, output, std::move(files)});
      }
    }
  }
  return true;
}

void OutputWatch::take(const inotify_event& event, std::set<std::size_t>& changed) {
  ASSERT_EQ(event.mask & IN_Q_OVERFLOW, 0U) << "inotify lost events";
  if (event.len == 0) {
    return;
  }
  const WatchedFolder watched = watched_.at(event.wd);
  const TestJob& test_job = test_jobs_[watched.test_job];
  const std::string name = watched.folder / event.name;
  if ((event.mask & IN_MODIFY) != 0) {
    EXPECT_EQ(std::ranges::count(test_job.outputs, name), 0)
        << test_job.folder() << "/" << name << " was written at its final path";
    return;
  }
  if ((event.mask & (IN_CREATE | IN_MOVED_TO)) != 0) {
    count_name(test_job.number);
  }
  if (name == missing_folder) {
    watch({test_job.number, name});
  }
  changed.insert(test_job.number);
}

void OutputWatch::count_name(std::size_t test_job) {
  const std::scoped_lock lock{triggers_mutex_};
  if (const auto trigger = triggers_.find(test_job);
      trigger != triggers_.end() && --trigger->second.names_left == 0) {
    triggers_.extract(trigger).mapped().inject();
  }
}

}  // namespace tidepool::test::chaos
