#include "tests/chaos/output_watch.h"

#include <algorithm>
#include <array>

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/inotify.h>

namespace tidepool::test::chaos {

namespace fs = std::filesystem;

OutputWatch::OutputWatch(fs::path media, const std::vector<Order>& orders)
    : media_(std::move(media)), orders_(orders), inotify_(::inotify_init1(IN_CLOEXEC)) {
  for (const Order& order : orders_) {
    watch({order.number, {}});
    watch({order.number, missing_folder});
  }
  if (places_.size() < orders_.size()) {
    throw std::runtime_error{"inotify cannot watch the output folders"};
  }
  thread_ = std::jthread{[this](const std::stop_token& stop) {
    while (take_events() || !stop.stop_requested()) {
    }
  }};
}

void OutputWatch::set_trap(std::size_t order, unsigned names, std::function<void()> strike) {
  const std::scoped_lock lock{traps_mutex_};
  traps_[order] = {names, std::move(strike)};
}

std::set<Sighting> OutputWatch::finish() {
  thread_ = {};
  return std::move(sightings_);
}

void OutputWatch::watch(const Place& place) {
  const fs::path folder = media_ / orders_[place.order].folder() / place.folder;
  const int watch =
      ::inotify_add_watch(inotify_.get(), folder.c_str(), IN_CREATE | IN_MOVE | IN_DELETE | IN_MODIFY);
  if (watch >= 0) {
    places_[watch] = place;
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
  // After the traps, so that a strike comes in time and what it leaves is seen.
  for (const std::size_t order : changed) {
    for (const std::string& output : orders_[order].outputs) {
      if (Files files = read_output(media_ / orders_[order].folder(), output); !files.empty()) {
        sightings_.insert({order, output, std::move(files)});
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
  const Place place = places_.at(event.wd);
  const Order& order = orders_[place.order];
  const std::string name = place.folder / event.name;
  if ((event.mask & IN_MODIFY) != 0) {
    EXPECT_EQ(std::ranges::count(order.outputs, name), 0)
        << order.folder() << "/" << name << " was written at its final path";
    return;
  }
  if ((event.mask & (IN_CREATE | IN_MOVED_TO)) != 0) {
    count_name(order.number);
  }
  if (name == missing_folder) {
    watch({order.number, name});
  }
  changed.insert(order.number);
}

void OutputWatch::count_name(std::size_t order) {
  const std::scoped_lock lock{traps_mutex_};
  if (const auto trap = traps_.find(order); trap != traps_.end() && --trap->second.names_left == 0) {
    traps_.extract(trap).mapped().strike();
  }
}

}  // namespace tidepool::test::chaos
