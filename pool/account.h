#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "pool/ledger.h"

namespace tidepool::detail {

/// One holder's entry, kept open by its reservation and by each of its charges.
class Account {
 public:
  Account(std::shared_ptr<Ledger> kept_in, const FloorRequest& request, std::uint64_t parent,
          std::shared_ptr<void> keeps_alive)
      : ledger(std::move(kept_in)),
        entry(ledger->open(request, parent)),
        id(entry->holding.id),
        keeps_alive_(std::move(keeps_alive)) {}
  struct Split {};
  Account(const Account& from, Split /*tag*/)
      : ledger(from.ledger),
        entry(ledger->split(from.entry)),
        id(entry->holding.id),
        keeps_alive_(from.keeps_alive_) {}
  Account(const Account&) = delete;
  Account& operator=(const Account&) = delete;
  ~Account() { ledger->close(entry); }

  const std::shared_ptr<Ledger> ledger;
  const Ledger::Handle entry;
  const std::uint64_t id;

 private:
  /// What the entry is within.
  const std::shared_ptr<void> keeps_alive_;
};

}  // namespace tidepool::detail
