#pragma once

#include <cstdint>
#include <vector>

#include <tidepool/pool/snapshot.h>

#include "pool/holding.h"

namespace tidepool::detail {

/// A budget's limits, and for each the process of another member that states it, or zero.
struct LimitsInForce {
  Limits limits;
  int host_from = 0;
  int device_from = 0;
};

/// A budget's limits and holdings at one instant, and what they add up to. rules.h draws the conclusions.
///
/// Holdings form trees. One holds its floor, or its own memory and what those within it hold if that is more.
/// A party is the trees of one group: what stops together, and so must fit together.
///
/// A holding is named here by its index, and each comes after the one that it is within.
class Books {
 public:
  enum class Count { everything, floors };

  /// One holding in one domain.
  struct Line {
    Bytes floor;
    Bytes allocated;
    Bytes unplanned;
  };
  /// A line for each holding, by index. A rule changes a copy to see what would be.
  using Sheet = std::vector<Line>;

  struct Totals {
    Bytes all;
    Bytes party;
  };

  /// The index of no holding.
  static constexpr std::size_t none = SIZE_MAX;

  Books(const LimitsInForce& in_force, std::vector<Holding> holdings);

  [[nodiscard]] const LimitsInForce& in_force() const { return in_force_; }
  [[nodiscard]] Bytes limit(const Domain& domain) const { return in_force_.limits.of(domain); }
  /// Those that are held or waited for.
  [[nodiscard]] const std::vector<Domain>& domains() const { return domains_; }

  [[nodiscard]] std::size_t size() const { return holdings_.size(); }
  [[nodiscard]] const Holding& operator[](std::size_t index) const { return holdings_[index]; }
  /// The holding must be in the books.
  [[nodiscard]] std::size_t index_of(std::uint64_t id) const;
  [[nodiscard]] std::size_t parent_of(std::size_t index) const { return parents_[index]; }
  [[nodiscard]] std::uint64_t party_of(std::size_t index) const { return parties_[index]; }

  [[nodiscard]] Sheet sheet(const Domain& domain) const;
  /// With every floor that a holding's party waits for.
  [[nodiscard]] Sheet sheet_if_granted(const Domain& domain, std::size_t index) const;
  /// What each holding holds, with those within it.
  [[nodiscard]] std::vector<Bytes> roll_up(const Sheet& lines, Count count) const;
  /// The sums of all, and of a holding's party.
  [[nodiscard]] Totals add_up(const Sheet& lines, Count count, std::size_t index = none) const;
  [[nodiscard]] Demand held_by_party(std::size_t index, Count count = Count::everything) const;

 private:
  LimitsInForce in_force_;
  /// These three run in step.
  std::vector<Holding> holdings_;
  std::vector<std::size_t> parents_;
  std::vector<std::uint64_t> parties_;
  std::vector<Domain> domains_;
};

/// Of the holdings directly within the one whose id is `scope`, or of all if that is zero. It leaves out the
/// peaks and the pressure.
[[nodiscard]] BudgetSnapshot snapshot_of(const Books& books, std::uint64_t scope = 0);

}  // namespace tidepool::detail
