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
  return add_reference(range, reservation, pin, unpin).map([&](RangeMap::iterator entry) {
    return std::shared_ptr<void>{range.data(), [this, entry](void*) { release(entry); }};
  });
}

Result<PinnedRanges::RangeMap::iterator> PinnedRanges::add_reference(std::span<std::byte> range,
                                                                     Reservation& reservation, const Pin& pin,
                                                                     Unpin& unpin) {
  const std::scoped_lock lock{mutex_};
  const auto after = ranges_.lower_bound(end_of(range));
  const auto last = after == ranges_.begin() ? ranges_.end() : std::prev(after);
  if (last != ranges_.end() && end_of(last->second.range) > range.data()) {
    PinnedRange& other = last->second;
    if (other.range.data() > range.data() || end_of(other.range) < end_of(range)) {
      // Pinning only the remainder would not work: the driver refuses a copy that spans two registrations.
      return fail(errc::invalid_memory,
                  fmt::format("cannot pin {}, which overlap {} that are pinned; pin the whole range first",
                              describe(range), describe(other.range)));
    }
    ++other.references;
    return last;
  }
  return reservation.charge({Domain::host(), Bytes{pages_of(range).size()}}).and_then([&](Charge charge) {
    return pin(own_pages_locked(range)).map([&] {
      return ranges_.emplace(range.data(), PinnedRange{range, std::move(charge), std::move(unpin), 1}).first;
    });
  });
}

void PinnedRanges::release(RangeMap::iterator entry) {
  RangeMap::node_type gone;  // Destroyed after unlocking, since it may own a context.
  const std::scoped_lock lock{mutex_};
  if (--entry->second.references == 0) {
    entry->second.unpin(own_pages_locked(entry->second.range));
    gone = ranges_.extract(entry);
  }
}

std::span<std::byte> PinnedRanges::own_pages_locked(std::span<std::byte> range) {
  const std::span pages = pages_of(range);
  std::byte* first = pages.data();
  std::byte* last = end_of(pages);
  if (const auto place = ranges_.lower_bound(range.data()); place != ranges_.begin()) {
    first = std::max(first, end_of(pages_of(std::prev(place)->second.range)));
  }
  if (const auto next = ranges_.upper_bound(range.data()); next != ranges_.end()) {
    last = std::min(last, pages_of(next->second.range).data());
  }
  return {first, std::max(first, last)};
}

}  // namespace tidepool::cuda
