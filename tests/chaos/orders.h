#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace tidepool::test::chaos {

enum class Harm { kill_worker, kill_service, terminate_service, stop_worker, cancel };

/// What is done to one run of a job.
struct Blow {
  Harm harm = Harm::kill_worker;
  /// From when the worker is seen to have opened its outputs.
  std::chrono::milliseconds delay{};
  /// If not 0, the blow waits instead until this many names have appeared in the job's folder. That is
  /// while the outputs are being published.
  unsigned at_name = 0;
};

/// One job, and what is in store for it.
struct Order {
  std::size_t number = 0;
  /// Relative to `folder`.
  std::vector<std::string> outputs;
  /// Its input is `cut.mkv`, which is admitted and then fails.
  bool bad_input = false;
  /// It replaces earlier files.
  bool overwrite = false;
  /// The client hangs up on its first submission, and sends it again.
  bool loses_reply = false;
  /// It is cancelled as soon as it is accepted.
  bool withdrawn = false;
  /// One for each run, for as long as they last.
  std::vector<Blow> blows;

  /// Relative to the media root. No other job writes there.
  [[nodiscard]] std::string folder() const { return "out/" + std::to_string(number); }
  [[nodiscard]] std::string json() const;
};

/// The folder, within a job's own, that the job has to create.
inline constexpr const char* missing_folder = "new";

/// Any 24 orders or more have each kind of job and each kind of blow, whatever the seed.
[[nodiscard]] std::vector<Order> draw_orders(std::uint32_t seed, std::size_t count);

/// The number of the order that writes `path`, which is relative to the media root.
[[nodiscard]] std::size_t order_writing(const std::string& path);

}  // namespace tidepool::test::chaos
