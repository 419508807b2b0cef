#include "pool/backends/cuda/pinned_ranges.h"

#include <algorithm>
#include <cstdint>

#include <fmt/format.h>
#include <tidepool/cuda/pinned.h>

#include "pool/backends/host/pages.h"

namespace tidepool::cuda {
namespace {

std::byte* end_of(std::span<std::byte> range) { return range.data() + range.size(); }

std::string describe(std::span<std::byte> range) {
  return fmt::format("{} bytes at {}", range.size(), static_cast<void*>(range.data()));
}

}  // namespace

std::span<std::byte> pages_of(std::span<std::byte> range) {
  const auto address = reinterpret_cast<std::uintptr_t>(range.data());
  const std::uint64_t before = address % host::Pages::cost(Bytes{1}).count();
  return {reinterpret_cast<std::byte*>(address - before),
          host::Pages::cost(Bytes{before + range.size()}).count()};
}

Result<std::shared_ptr<void>> PinnedRanges::hold(std::span<std::byte> range, Reservation& reservation,
                                                 const Pin& pin, Unpin unpin) {
  return take(range, reservation, pin, unpin).map([&](Entries::iterator entry) {
    return std::shared_ptr<void>{range.data(), [this, entry](void*) { release(entry); }};
  });
}

Result<PinnedRanges::Entries::iterator> PinnedRanges::take(std::span<std::byte> range,
                                                           Reservation& reservation, const Pin& pin,
                                                           Unpin& unpin) {
  const std::scoped_lock lock{mutex_};
  const auto after = entries_.lower_bound(end_of(range));
  const auto last = after == entries_.begin() ? entries_.end() : std::prev(after);
  if (last != entries_.end() && end_of(last->second.range) > range.data()) {
    Entry& other = last->second;
    if (other.range.data() > range.data() || end_of(other.range) < end_of(range)) {
      // Pinning only the rest would not do: the driver refuses a copy that spans two registrations.
      return fail(errc::invalid_memory,
                  fmt::format("cannot pin {}, which overlap {} that are pinned; pin the whole range first",
                              describe(range), describe(other.range)));
    }
    ++other.holds;
    return last;
  }
  return reservation.charge({Domain::host(), Bytes{pages_of(range).size()}}).and_then([&](Charge charge) {
    return pin(own_pages_locked(range)).map([&] {
      return entries_.emplace(range.data(), Entry{range, std::move(charge), std::move(unpin), 1}).first;
    });
  });
}

void PinnedRanges::release(Entries::iterator entry) {
  Entries::node_type gone;  // It may hold the last reference to a context, so it outlives the lock.
  const std::scoped_lock lock{mutex_};
  if (--entry->second.holds == 0) {
    entry->second.unpin(own_pages_locked(entry->second.range));
    gone = entries_.extract(entry);
  }
}

std::span<std::byte> PinnedRanges::own_pages_locked(std::span<std::byte> range) {
  const std::span pages = pages_of(range);
  std::byte* first = pages.data();
  std::byte* last = end_of(pages);
  if (const auto place = entries_.lower_bound(range.data()); place != entries_.begin()) {
    first = std::max(first, end_of(pages_of(std::prev(place)->second.range)));
  }
  if (const auto next = entries_.upper_bound(range.data()); next != entries_.end()) {
    last = std::min(last, pages_of(next->second.range).data());
  }
  return {first, std::max(first, last)};
}

}  // namespace tidepool::cuda
