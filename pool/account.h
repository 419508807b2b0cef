#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "pool/ledger.h"

namespace tidepool::detail {

/// Owns one holder's entry in the ledger. The holder's reservation and each of its charges share ownership.
class Account {
 public:
  Account(std::shared_ptr<Ledger> kept_in, const FloorRequest& request, std::uint64_t parent,
          std::shared_ptr<void> keeps_alive)
      : ledger(std::move(kept_in)),
        entry(ledger->open(request, parent)),
        id(entry->record.id),
        keeps_alive_(std::move(keeps_alive)) {}
  struct SplitTag {};
  Account(const Account& from, SplitTag /*tag*/)
      : ledger(from.ledger),
        entry(ledger->split(from.entry)),
        id(entry->record.id),
        keeps_alive_(from.keeps_alive_) {}
  Account(const Account&) = delete;
  Account& operator=(const Account&) = delete;
  ~Account() { ledger->close(entry); }

  const std::shared_ptr<Ledger> ledger;
  const Ledger::Handle entry;
  const std::uint64_t id;

 private:
  /// Keeps the enclosing reservation of a nested budget alive.
  const std::shared_ptr<void> keeps_alive_;
};

}  // namespace tidepool::detail
