#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "pool/unique_fd.h"
#include "tests/chaos/files.h"
#include "tests/chaos/orders.h"

struct inotify_event;

namespace tidepool::test::chaos {

/// What was at a final path at some moment.
struct Sighting {
  std::size_t order = 0;
  std::string output;
  Files files;

  bool operator<(const Sighting& other) const {
    return std::tie(order, output, files) < std::tie(other.order, other.output, other.files);
  }
};

/// Follows the jobs' folders with inotify, on a thread of its own. Whenever a name comes or goes there, it
/// reads what is at the final paths. A write to a final path fails the test.
class OutputWatch {
 public:
  /// The orders' folders must exist.
  OutputWatch(std::filesystem::path media, const std::vector<Order>& orders);

  /// Calls `strike`, on the watch's thread, once `names` more names have appeared in an order's folder. It
  /// replaces what was set for that order before.
  void set_trap(std::size_t order, unsigned names, std::function<void()> strike);
  /// Ends the watch, once it has caught up.
  std::set<Sighting> finish();

 private:
  struct Place {
    std::size_t order = 0;
    /// Relative to the order's folder.
    std::filesystem::path folder;
  };
  struct Trap {
    unsigned names_left = 0;
    std::function<void()> strike;
  };

  void watch(const Place& place);
  /// False if nothing happened for a moment.
  bool take_events();
  void take(const inotify_event& event, std::set<std::size_t>& changed);
  void count_name(std::size_t order);

  const std::filesystem::path media_;
  const std::vector<Order>& orders_;
  const UniqueFd inotify_;
  std::map<int, Place> places_;
  std::set<Sighting> sightings_;
  std::mutex traps_mutex_;
  std::map<std::size_t, Trap> traps_;
  std::jthread thread_;
};

}  // namespace tidepool::test::chaos
