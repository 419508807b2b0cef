#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include <tidepool/pool/domain.h>

namespace tidepool::detail {

/// One reservation, as every member of a budget sees it.
struct Holding {
  /// The monotonic clock, which all processes of a machine share.
  using Time = std::chrono::steady_clock::time_point;

  std::uint64_t id = 0;
  /// The holding that this one is within; zero, or one that is gone, for none.
  std::uint64_t parent = 0;
  /// Holdings with the same number stop together.
  std::uint64_t group = 0;
  std::string name;
  int process = 0;
  bool pool = false;
  Demand floor;
  Demand allocated;
  Demand idle;
  Demand unplanned;
  /// When it last came to hold anything.
  Time since;

  struct Request {
    /// How often a request that waits is posted again, and how long after that it still counts.
    static constexpr std::chrono::milliseconds renewal{500};
    static constexpr std::chrono::seconds lapses{3};

    Demand floor;
    Time since;
    /// When it was last made. Others pay no heed to a request whose process has stopped making it.
    Time renewed;
    /// Its caller orders it among the requests of the same member. It is never set in another member's
    /// holding.
    bool ordered_by_caller = false;

    bool operator==(const Request&) const = default;
  };
  std::optional<Request> waits_for;

  bool operator==(const Holding&) const = default;
};

/// An `id` that no other holding has, in any process. Thread-safe.
[[nodiscard]] std::uint64_t new_holding_id();
/// The `group` for a name, which is another in each process. Zero for no name.
[[nodiscard]] std::uint64_t group_number(const std::string& name);

}  // namespace tidepool::detail
