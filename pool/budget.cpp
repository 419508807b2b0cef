#include <algorithm>
#include <utility>

#include <tidepool/pool/budget.h>

#include "pool/backends/drm/render_node.h"
#include "pool/backends/host/system.h"
#include "pool/ledger.h"

namespace tidepool {

Limits Limits::automatic() {
  const Bytes share = host::available_memory() / 5 * 4;
  std::optional<Bytes> smallest;
  for (const drm::RenderNode& node : drm::render_nodes()) {
    if (const auto own = drm::local_memory(node.path)) {
      smallest = std::min(smallest.value_or(*own), *own);
    }
  }
  return {share, smallest ? *smallest / 5 * 4 : share};
}

Charge::Charge(std::shared_ptr<detail::Account> account, Demand bytes)
    : account_(std::move(account)), bytes_(std::move(bytes)) {}

Charge& Charge::operator=(Charge&& other) noexcept {
  Charge previous{std::move(other)};
  std::swap(account_, previous.account_);
  std::swap(bytes_, previous.bytes_);
  return *this;
}

Charge::~Charge() {
  if (account_) {
    account_->ledger->refund(account_->entry, bytes_);
  }
}

Reservation::Reservation(std::shared_ptr<detail::Account> account) : account_(std::move(account)) {}

Reservation& Reservation::operator=(Reservation&& other) noexcept {
  Reservation previous{std::move(other)};
  std::swap(account_, previous.account_);
  return *this;
}

Reservation::~Reservation() {
  if (account_) {
    (void)set_floor({});
  }
}

Result<> Reservation::set_floor(const Demand& floor, const Wait& wait) {
  return account_->ledger->set_floor(account_->entry, floor, wait);
}

Result<Charge> Reservation::charge(const Demand& bytes) {
  return account_->ledger->charge(account_->entry, bytes).map([&] { return Charge{account_, bytes}; });
}

bool Reservation::recalled() const { return account_->ledger->contended(); }

Budget::Budget(Limits limits) : ledger_(std::make_shared<detail::Ledger>(limits)) {}

Budget::Budget(std::shared_ptr<detail::Ledger> ledger) : ledger_(std::move(ledger)) {}

Budget Budget::within(Reservation reservation) {
  const detail::Account& account = *reservation.account_;
  const Limits limits = account.ledger->limits();
  Demand prepaid = account.ledger->floor(account.entry);
  return Budget{std::make_shared<detail::Ledger>(limits, std::move(reservation), std::move(prepaid))};
}

Result<Reservation> Budget::reserve(FloorRequest request, const Wait& wait) {
  Reservation reservation{
      std::make_shared<detail::Account>(ledger_, std::move(request.holder), std::move(request.group))};
  return reservation.set_floor(request.floor, wait).map([&] { return std::move(reservation); });
}

Limits Budget::limits() const { return ledger_->limits(); }

void Budget::set_limits(Limits limits) { ledger_->set_limits(limits); }

BudgetSnapshot Budget::snapshot() const { return ledger_->snapshot(); }

}  // namespace tidepool
