#include <utility>

#include <tidepool/pool/reservation.h>

#include "pool/account.h"

namespace tidepool {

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
    account_->ledger->release_floor(account_->entry);
  }
}

Result<> Reservation::set_floor(const Demand& floor, const Wait& wait) {
  return account_->ledger->set_floor(account_->entry, floor, wait);
}

Result<> Reservation::ask_for_floor(const Demand& floor) {
  return account_->ledger->ask_for_floor(account_->entry, floor);
}

Result<Charge> Reservation::charge(const Demand& bytes) {
  return account_->ledger->charge(account_->entry, bytes).map([&] { return Charge{account_, bytes}; });
}

Reservation Reservation::split() {
  return Reservation{std::make_shared<detail::Account>(*account_, detail::Account::SplitTag{})};
}

void Reservation::report_idle(const Demand& bytes) {
  account_->ledger->report(account_->entry, &detail::ReservationRecord::idle, bytes);
}

void Reservation::report_unplanned(const Demand& bytes) {
  account_->ledger->report(account_->entry, &detail::ReservationRecord::unplanned, bytes);
}

Result<> Reservation::check_unplanned() const { return account_->ledger->check_unplanned(account_->entry); }

bool Reservation::recalled() const { return account_->ledger->recalls(account_->entry); }

std::uint64_t Reservation::ticket() const { return account_->id; }

}  // namespace tidepool
