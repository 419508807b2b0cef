#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <tidepool/pool/budget.h>
#include <unistd.h>

#include "pool/ledger.h"
#include "pool/ticker.h"

namespace tidepool {

std::string describe(const BudgetSnapshot& snapshot, const Domain& domain) {
  constexpr std::size_t most_named = 5;
  using Holder = BudgetSnapshot::Holder;
  std::vector<Holder> holders = snapshot.holders;
  std::erase_if(holders, [&](const Holder& holder) { return holder.reserved[domain] == Bytes{}; });
  std::ranges::sort(holders, std::greater{}, [&](const Holder& holder) { return holder.reserved[domain]; });

  const int setter = domain.is_host() ? snapshot.host_limit_from : snapshot.device_limit_from;
  std::string text = fmt::format("a budget of {}{}; ", to_string(snapshot.limits.of(domain)),
                                 setter == 0 ? "" : fmt::format(", set by process {}", setter));
  for (std::size_t i = 0; i < std::min(holders.size(), most_named); ++i) {
    const Holder& holder = holders[i];
    text += fmt::format("{}{}{} holds {}", i == 0 ? "" : ", ", holder.name,
                        holder.process == ::getpid() ? "" : fmt::format(" of process {}", holder.process),
                        to_string(holder.reserved[domain]));
  }
  if (holders.size() > most_named) {
    text += fmt::format(", and {} more hold the rest", holders.size() - most_named);
  }
  return text + fmt::format("{}; {} is idle and {} is held outside the pools",
                            holders.empty() ? "nobody holds any" : "", to_string(snapshot.idle[domain]),
                            to_string(snapshot.outside_pools[domain]));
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
    account_->ledger->give_up(account_->entry);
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
  return Reservation{std::make_shared<detail::Account>(*account_, detail::Account::Split{})};
}

void Reservation::report_idle(const Demand& bytes) {
  account_->ledger->report(account_->entry, &detail::Holding::idle, bytes);
}

void Reservation::report_unplanned(const Demand& bytes) {
  account_->ledger->report(account_->entry, &detail::Holding::unplanned, bytes);
}

Result<> Reservation::check_unplanned() const { return account_->ledger->check_unplanned(account_->entry); }

bool Reservation::recalled() const { return account_->ledger->recalls(account_->entry); }

std::uint64_t Reservation::ticket() const { return account_->id; }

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
