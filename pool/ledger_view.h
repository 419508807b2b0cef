#pragma once

#include <cstdint>
#include <vector>

#include <tidepool/pool/snapshot.h>

#include "pool/reservation_record.h"

namespace tidepool::detail {

/// A budget's limits. `*_from` is the process ID of the other member that set a limit, or zero.
struct LimitsInForce {
  Limits limits;
  int host_from = 0;
  int device_from = 0;
};

/// A budget's limits and reservations at one instant, with their sums. rules.h makes decisions from it.
///
/// Nested reservations form trees. A reservation holds the larger of its floor and the sum of its own charges
/// and its children. A group is the trees that finish together, and so must fit together; a tree without a
/// named group is a group by itself. Reservations are addressed by index, and a child comes after its parent.
class LedgerView {
 public:
  /// Whether a sum includes charges, and with them loans. Unplanned memory is always included.
  enum class SumMode { everything, floors };

  /// One reservation's figures in one domain.
  struct DomainFigures {
    Bytes floor;
    Bytes allocated;
    Bytes unplanned;
  };
  /// The figures of every reservation, by index. A rule edits a copy to evaluate a change.
  using DomainTable = std::vector<DomainFigures>;

  struct DomainTotals {
    Bytes all;
    Bytes group;
  };

  /// The index that refers to no reservation.
  static constexpr std::size_t none = SIZE_MAX;

  LedgerView(const LimitsInForce& in_force, std::vector<ReservationRecord> records);

  [[nodiscard]] const LimitsInForce& in_force() const { return in_force_; }
  [[nodiscard]] Bytes limit(const Domain& domain) const { return in_force_.limits.of(domain); }
  /// The domains in which memory is held or waited for.
  [[nodiscard]] const std::vector<Domain>& domains() const { return domains_; }

  [[nodiscard]] std::size_t size() const { return records_.size(); }
  [[nodiscard]] const ReservationRecord& operator[](std::size_t index) const { return records_[index]; }
  /// The reservation must be in the view.
  [[nodiscard]] std::size_t index_of(std::uint64_t id) const;
  [[nodiscard]] std::size_t parent_of(std::size_t index) const { return parents_[index]; }
  [[nodiscard]] std::uint64_t group_of(std::size_t index) const { return groups_[index]; }

  [[nodiscard]] DomainTable table_of(const Domain& domain) const;
  /// The table as it would be if every waiting request in the group of `index` were granted.
  [[nodiscard]] DomainTable table_if_granted(const Domain& domain, std::size_t index) const;
  /// What each reservation holds, its descendants included.
  [[nodiscard]] std::vector<Bytes> subtree_totals(const DomainTable& table, SumMode mode) const;
  /// The total of all reservations, and that of the group of `index`.
  [[nodiscard]] DomainTotals totals_of(const DomainTable& table, SumMode mode,
                                       std::size_t index = none) const;
  [[nodiscard]] Demand held_by_group(std::size_t index, SumMode mode = SumMode::everything) const;

 private:
  LimitsInForce in_force_;
  /// These three vectors share their indices.
  std::vector<ReservationRecord> records_;
  std::vector<std::size_t> parents_;
  std::vector<std::uint64_t> groups_;
  std::vector<Domain> domains_;
};

/// A snapshot of the children of the reservation whose ID is `scope`, or of the top-level reservations if it
/// is zero. The peaks and the pressure are left unset.
[[nodiscard]] BudgetSnapshot snapshot_of(const LedgerView& view, std::uint64_t scope = 0);

}  // namespace tidepool::detail
