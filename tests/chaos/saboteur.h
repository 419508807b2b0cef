#pragma once

#include <random>

#include "tests/chaos/client.h"
#include "tests/chaos/output_watch.h"
#include "tests/chaos/victim.h"

namespace tidepool::test::chaos {

/// Runs the service, deals each order its blows and others at random, and starts the service again whenever
/// it is gone. One thread uses it.
class Saboteur {
 public:
  struct Setting {
    std::filesystem::path media;
    std::filesystem::path state;
    const std::vector<Order>& orders;
    Client& client;
    OutputWatch& watch;
  };

  Saboteur(Setting setting, std::uint32_t seed);
  Saboteur(const Saboteur&) = delete;
  Saboteur& operator=(const Saboteur&) = delete;
  /// Ends the watch, whose traps refer to this, and kills any worker that is left.
  ~Saboteur();

  /// Call it every few milliseconds.
  void act();
  /// Deals no more blows, and returns a service that has had none.
  [[nodiscard]] Service& relent();

  /// The workers, of any of the services, that have not ended.
  [[nodiscard]] std::size_t workers_left();
  /// How many blows of each kind found their process alive, by a description.
  [[nodiscard]] std::map<std::string, unsigned> tally() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Run {
    std::size_t blows_dealt = 0;
    pid_t worker = 0;
  };

  void start_service();
  void check_exit();
  void find_workers();
  void aim_at(const Order& order, const Victim& worker);
  void strike_blindly();
  /// Any thread may call it.
  void strike(Harm harm, const std::string& when, const Victim& victim, std::size_t order = 0);

  const Setting setting_;
  std::mt19937 random_;
  std::optional<Service> service_;
  std::optional<Victim> service_process_;
  std::vector<Victim> workers_;
  std::vector<Run> runs_;
  std::multimap<Clock::time_point, std::function<void()>> due_;
  std::size_t blind_blows_ = 0;

  mutable std::mutex mutex_;
  std::map<std::string, unsigned> tally_;
  /// The exit statuses that the present service has been given cause for.
  std::set<int> expected_exits_;
  /// Set while a running job is near the number of interruptions that would fail it.
  bool spare_service_ = false;
  bool relented_ = false;
};

}  // namespace tidepool::test::chaos
