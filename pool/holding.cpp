#include "pool/holding.h"

#include <atomic>
#include <random>

#include <unistd.h>

namespace tidepool::detail {
namespace {

/// Differs between processes, even those of other PID namespaces or forked from this one.
std::uint64_t process_mark() {
  static const std::uint64_t seed = [] {
    std::random_device random;
    return std::uint64_t{random()} << 32U | random();
  }();
  return seed + (static_cast<std::uint64_t>(::getpid()) << 40U);
}

}  // namespace

std::uint64_t new_holding_id() {
  static std::atomic<std::uint64_t> count = 0;
  // Odd, so that it is never zero and never a group's number.
  return (process_mark() + 2 * ++count) | 1U;
}

std::uint64_t group_number(const std::string& name) {
  return name.empty() ? 0 : (process_mark() ^ std::hash<std::string>{}(name)) << 1U;
}

}  // namespace tidepool::detail
