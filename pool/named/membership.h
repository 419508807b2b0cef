#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pool/ledger_view.h"
#include "pool/named/budget_file.h"
#include "pool/named/member_state.h"

namespace tidepool::detail {

/// Publishes one member's state, and keeps the states last read from the other members of its budget. Every
/// failure is `budget_unavailable`. Not thread-safe.
class NamedMembership {
 public:
  /// The membership of a private budget, which has no other members.
  NamedMembership() = default;
  /// Takes a slot and reads the other members' states. They see this member after its first `publish`.
  [[nodiscard]] static Result<NamedMembership> join(const std::string& name);

  [[nodiscard]] bool named() const { return file_ != nullptr; }

  /// The budget must be named. If this fails, the other members keep seeing the previous state.
  [[nodiscard]] Result<> publish(const MemberState& state);
  /// Reads the other members' states for the calls below. If this fails, the states last read are kept.
  Result<> refresh();

  /// The automatic limits that an earlier member computed. Empty if there is no other member.
  [[nodiscard]] std::optional<Limits> automatic() const;
  /// In each domain, the smallest limit that any member states, or else the smallest automatic one.
  [[nodiscard]] LimitsInForce limits(StatedLimits own, Limits own_automatic) const;
  /// The other members' reservations, with expired requests removed.
  [[nodiscard]] std::vector<ReservationRecord> records(MonotonicTime now) const;

 private:
  std::unique_ptr<BudgetFile> file_;
  /// The encoded states are kept so that they are decoded only when they change.
  std::vector<std::string> encoded_;
  std::vector<MemberState> others_;
};

}  // namespace tidepool::detail
