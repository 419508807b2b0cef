#include <utility>

#include <tidepool/pool/budget.h>

#include "pool/account.h"
#include "pool/ledger.h"
#include "pool/ticker.h"

namespace tidepool {

Budget::Budget(Limits limits) : ledger_(std::make_shared<detail::Ledger>(limits)) {}

Budget::Budget(std::shared_ptr<detail::Ledger> ledger, std::shared_ptr<detail::Account> scope)
    : ledger_(std::move(ledger)), scope_(std::move(scope)) {}

Result<Budget> Budget::open(const std::string& name, StatedLimits limits) {
  return detail::Ledger::join(name, limits).map([](std::shared_ptr<detail::Ledger> ledger) {
    return Budget{std::move(ledger), nullptr};
  });
}

Budget Budget::within(Reservation reservation) {
  const auto kept = std::make_shared<Reservation>(std::move(reservation));
  return Budget{kept->account_->ledger, std::shared_ptr<detail::Account>{kept, kept->account_.get()}};
}

Budget Budget::within_ticket(std::uint64_t ticket, std::string holder) const {
  return Budget{ledger_,
                std::make_shared<detail::Account>(ledger_, FloorRequest{std::move(holder)}, ticket, scope_)};
}

Result<Reservation> Budget::reserve(FloorRequest request, const Wait& wait) {
  const Demand floor = std::move(request.floor);
  Reservation reservation{
      std::make_shared<detail::Account>(ledger_, request, scope_ ? scope_->id : 0, scope_)};
  return reservation.set_floor(floor, wait).map([&] { return std::move(reservation); });
}

Limits Budget::limits() const { return ledger_->limits(); }

void Budget::set_limits(Limits limits) { state_limits({limits.host, limits.device}); }

void Budget::state_limits(StatedLimits limits) { ledger_->state_limits(limits); }

StatedLimits Budget::stated_limits() const { return ledger_->stated_limits(); }

BudgetSnapshot Budget::snapshot() const {
  return ledger_->snapshot(scope_ ? std::optional{scope_->entry} : std::nullopt);
}

Subscription Budget::on_reclaim(std::function<void(const Reclaim&)> release) const {
  return Subscription{std::make_shared<detail::Ticker>([ledger = ledger_, callback = std::move(release)] {
    if (const Reclaim wanted = ledger->shortage(); wanted.pressure || !wanted.bytes.empty()) {
      callback(wanted);
    }
  })};
}

}  // namespace tidepool
