#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>

namespace render_node {

/// Counts allocated bytes and remembers who held them when the count was highest. Not synchronised.
class Ledger {
 public:
  /// A kind of object: its holder and its size.
  struct Account {
    std::string holder;
    uint64_t object_bytes = 0;

    auto operator<=>(const Account&) const = default;
  };
  using ObjectCounts = std::map<Account, uint64_t>;

  /// One object, counted for as long as the entry exists. The ledger must outlive it.
  class Entry {
   public:
    Entry(Ledger& ledger, Account account);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    void transfer_to(std::string holder);

   private:
    Ledger& ledger_;
    Account account_;
  };

  uint64_t live_bytes() const { return live_bytes_; }
  uint64_t peak_bytes() const { return peak_bytes_; }

  /// The objects that were alive when `peak_bytes` was first reached.
  const ObjectCounts& at_peak() const { return at_peak_; }

 private:
  void add(const Account& account);
  void remove(const Account& account);

  uint64_t live_bytes_ = 0;
  uint64_t peak_bytes_ = 0;
  ObjectCounts live_;
  ObjectCounts at_peak_;
};

}  // namespace render_node
