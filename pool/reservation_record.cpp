#include "pool/reservation_record.h"

#include <atomic>
#include <random>

#include <unistd.h>

namespace tidepool::detail {
namespace {

/// A number that differs between processes, even after a fork and across PID namespaces.
std::uint64_t process_salt() {
  static const std::uint64_t seed = [] {
    std::random_device random;
    return std::uint64_t{random()} << 32U | random();
  }();
  return seed + (static_cast<std::uint64_t>(::getpid()) << 40U);
}

}  // namespace

std::uint64_t new_reservation_id() {
  static std::atomic<std::uint64_t> count = 0;
  // IDs are odd, so that none is zero or equal to a group number.
  return (process_salt() + 2 * ++count) | 1U;
}

std::uint64_t group_number(const std::string& name) {
  return name.empty() ? 0 : (process_salt() ^ std::hash<std::string>{}(name)) << 1U;
}

}  // namespace tidepool::detail
