#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include <tidepool/pool/budget.h>

namespace tidepool::detail {

/// The books behind a Budget. Thread-safe.
///
/// Lock order: a nested ledger, then the ledger of its backing reservation. No callback runs under the lock.
class Ledger {
 public:
  struct Entry {
    std::string holder;
    std::string group;
    Demand floor;
    Demand allocated;

    [[nodiscard]] Demand held() const { return larger_of(floor, allocated); }
  };
  using Handle = std::list<Entry>::iterator;

  explicit Ledger(Limits limits);
  /// A nested ledger: `backing` is kept at `prepaid`, or at what the entries hold when that is more.
  Ledger(Limits limits, Reservation backing, Demand prepaid);

  [[nodiscard]] Handle open(std::string holder, std::string group);
  /// The entry must hold nothing.
  void close(Handle entry);

  [[nodiscard]] Result<> set_floor(Handle entry, const Demand& floor, const Wait& wait);
  [[nodiscard]] Demand floor(Handle entry) const;
  [[nodiscard]] Result<> charge(Handle entry, const Demand& bytes);
  void refund(Handle entry, const Demand& bytes);

  /// Takes no lock.
  [[nodiscard]] bool contended() const { return waiting_ > 0; }

  [[nodiscard]] Limits limits() const;
  void set_limits(Limits limits);
  [[nodiscard]] BudgetSnapshot snapshot() const;

 private:
  /// The one place where holdings change. Either applies both figures or changes nothing.
  Result<> update_locked(Entry& entry, Demand floor, Demand allocated);
  Result<> check_locked(const Entry& entry, const Domain& domain, Bytes wanted) const;
  Error refusal_locked(const ErrorKind& kind, const Entry& entry, const Domain& domain, Bytes wanted,
                       Bytes available) const;

  mutable std::mutex mutex_;
  std::condition_variable_any released_;
  Limits limits_;
  std::list<Entry> entries_;
  Demand reserved_;
  Demand allocated_;
  Demand peak_allocated_;
  std::atomic<std::size_t> waiting_ = 0;
  std::optional<Reservation> backing_;
  Demand prepaid_;
};

/// One holder's entry, kept open by its reservation and by each of its charges.
class Account {
 public:
  Account(std::shared_ptr<Ledger> books, std::string holder, std::string group)
      : ledger(std::move(books)), entry(ledger->open(std::move(holder), std::move(group))) {}
  Account(const Account&) = delete;
  Account& operator=(const Account&) = delete;
  ~Account() { ledger->close(entry); }

  const std::shared_ptr<Ledger> ledger;
  const Ledger::Handle entry;
};

}  // namespace tidepool::detail
