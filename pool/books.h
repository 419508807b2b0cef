#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <tidepool/pool/budget.h>

namespace tidepool::detail {

[[nodiscard]] inline bool must_wait(const Result<>& outcome) {
  return !outcome && outcome.error().is(errc::budget_busy);
}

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

/// A budget's limits, and for each the process of another member that states it, or zero.
struct LimitsInForce {
  Limits limits;
  int host_from = 0;
  int device_from = 0;
};

/// Every rule of a budget, as pure functions of its limits and holdings.
///
/// Holdings form trees. One holds its floor, or its own memory and what those within it hold if that is more.
/// A party is the trees of one group: what stops together, and so must fit together.
class Books {
 public:
  enum class Count { everything, floors };

  Books(const LimitsInForce& in_force, std::vector<Holding> holdings);

  /// Whether a holding may change to these figures.
  [[nodiscard]] Result<> check(std::uint64_t id, const Demand& floor, const Demand& allocated) const;

  /// Whether a waiting holding is the one to give way, because no order of finishing lets its party go on. By
  /// floors alone, that cannot change while they all wait.
  [[nodiscard]] bool must_give_way(std::uint64_t id, Count count) const;
  /// The error to give way with, from the refusal that it got.
  [[nodiscard]] Error explain_deadlock(std::uint64_t id, Error refusal) const;

  /// Fails when unplanned memory takes the sum past the limit, and this holding's party has the most of it.
  [[nodiscard]] Result<> check_unplanned(std::uint64_t id, Count count) const;

  /// What is held beyond the limits, or is missing for the largest request that waits.
  [[nodiscard]] Demand shortage() const;
  /// Whether returning loans would end a shortage, or ease an overdraft, in a domain that this holding uses.
  [[nodiscard]] bool recalls(std::uint64_t id) const;

  /// Of the holdings directly within `scope`, or of all if it is zero. It leaves out the peaks and the
  /// pressure.
  [[nodiscard]] BudgetSnapshot snapshot(std::uint64_t scope) const;
  /// What the party of a holding holds.
  [[nodiscard]] Demand held_by_party(std::uint64_t id, Count count = Count::everything) const;

 private:
  /// One holding in one domain.
  struct Line {
    Bytes floor;
    Bytes allocated;
    Bytes unplanned;
  };
  using Sheet = std::vector<Line>;

  struct Totals {
    Bytes all;
    Bytes party;
  };
  static constexpr std::size_t none = SIZE_MAX;

  [[nodiscard]] std::size_t index_of(std::uint64_t id) const;
  [[nodiscard]] Sheet sheet(const Domain& domain) const;
  [[nodiscard]] Sheet sheet_if_granted(const Domain& domain, std::uint64_t party) const;
  /// The sums of all, and of the party of the holding at `index`.
  [[nodiscard]] Totals add_up(const Sheet& lines, Count count, std::size_t index) const;
  [[nodiscard]] std::vector<Bytes> roll_up(const Sheet& lines, Count count) const;
  [[nodiscard]] Result<> check_domain(std::size_t index, const Domain& domain, Bytes floor,
                                      Bytes allocated) const;
  [[nodiscard]] Result<> check_turn(std::size_t index, const Domain& domain, Bytes wanted) const;
  [[nodiscard]] Error refusal(const ErrorKind& kind, std::size_t index, const Domain& domain, Bytes wanted,
                              Bytes available) const;

  Limits limits_;
  int host_limit_from_;
  int device_limit_from_;
  /// Each comes after the one that it is within. The next two run in step with it.
  std::vector<Holding> holdings_;
  std::vector<std::size_t> parents_;
  std::vector<std::uint64_t> parties_;
  /// Those that are held or waited for.
  std::vector<Domain> domains_;
};

}  // namespace tidepool::detail
