#include "tests/support/render-node/ledger.h"

#include <utility>

namespace render_node {

Ledger::Entry::Entry(Ledger& ledger, Account account) : ledger_(ledger), account_(std::move(account)) {
  ledger_.add(account_);
}

Ledger::Entry::~Entry() { ledger_.remove(account_); }

void Ledger::Entry::transfer_to(std::string holder) {
  ledger_.remove(account_);
  account_.holder = std::move(holder);
  ledger_.add(account_);
}

void Ledger::add(const Account& account) {
  ++live_[account];
  live_bytes_ += account.object_bytes;
  if (live_bytes_ > peak_bytes_) {
    peak_bytes_ = live_bytes_;
    at_peak_ = live_;
  }
}

void Ledger::remove(const Account& account) {
  if (--live_[account] == 0) {
    live_.erase(account);
  }
  live_bytes_ -= account.object_bytes;
}

}  // namespace render_node
