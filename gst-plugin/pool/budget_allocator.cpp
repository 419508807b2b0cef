#include "gst-plugin/pool/budget_allocator.h"

#include <algorithm>
#include <condition_variable>

#include <fmt/format.h>

#include "gst-plugin/support/messages.h"
#include "pool/ticker.h"

namespace tidepool::gst {
namespace {

using Clock = std::chrono::steady_clock;

/// Returns false if `stop` was requested.
bool interruptible_sleep(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  return !std::condition_variable_any{}.wait_for(lock, stop, time, [&] { return stop.stop_requested(); });
}

/// Keeps one frame charged and counted. The count falls before the charge is refunded, so that the statistics
/// never show more than the budget has charged.
class FrameAccounting {
 public:
  FrameAccounting(std::optional<Charge> charge, std::shared_ptr<SharedStats> shared_stats, Bytes bytes)
      : charge_(std::move(charge)), shared_stats_(std::move(shared_stats)), bytes_(bytes) {
    shared_stats_->update([&](PoolStats& stats) {
      ++stats.allocations;
      stats.peak_frames = std::max(stats.peak_frames, ++stats.allocated_frames);
      stats.peak_bytes = std::max(stats.peak_bytes, stats.allocated_bytes += bytes_);
    });
  }
  FrameAccounting(const FrameAccounting&) = delete;
  FrameAccounting& operator=(const FrameAccounting&) = delete;
  ~FrameAccounting() {
    shared_stats_->update([&](PoolStats& stats) {
      --stats.allocated_frames;
      stats.allocated_bytes = stats.allocated_bytes - bytes_;
    });
  }

 private:
  std::optional<Charge> charge_;
  std::shared_ptr<SharedStats> shared_stats_;
  Bytes bytes_;
};

}  // namespace

Result<> BudgetAllocator::reserve_in_budget(const Demand& floor,
                                            std::optional<std::chrono::milliseconds> timeout,
                                            const std::stop_token& stop) const {
  Result<> reserved = reservation_.set_floor(floor);
  if (reserved || !reserved.error().is(errc::budget_busy) || !timeout) {
    return reserved;
  }
  // Release the old floor before waiting, or two pools could each hold the memory that the other waits for.
  (void)reservation_.set_floor({});
  return reservation_.set_floor(floor,
                                {*timeout, stop, [&](const Error& why) { announce_wait(why, *timeout); }});
}

Result<> BudgetAllocator::reserve_floor(std::optional<std::chrono::milliseconds> timeout,
                                        const std::stop_token& stop) const {
  const Demand floor = format_pool_.cost(format_pool_.growth.floor());
  const auto start = Clock::now();
  for (bool first = true;; first = false) {
    if (Result<> reserved = reserve_in_budget(floor, timeout, stop); !reserved) {
      return fail(format_pool_.explain_floor(std::move(reserved.error()), FormatPool::LimitSource::budget));
    }
    Result<> fits = device_check_.floor_fits(
        (floor - format_pool_.cost(format_pool_.store->size()))[format_pool_.spec.domain]);
    if (fits) {
      return {};
    }
    const bool waits = timeout && fits.error().is(errc::budget_busy) && Clock::now() - start < *timeout;
    // Keeping the floor reserved makes other pools return their loans, but blocks other floors. Keep it only
    // if those loans would free enough.
    if (!waits || !device_check_.loans_cover(fits.error())) {
      (void)reservation_.set_floor({});
    }
    if (!waits) {
      return fail(format_pool_.explain_floor(std::move(fits.error()), FormatPool::LimitSource::device));
    }
    if (first) {
      announce_wait(fits.error(), *timeout);
    }
    // Poll, because there is no notification when another process frees GPU memory.
    if (!interruptible_sleep(tidepool::detail::Ticker::interval, stop)) {
      (void)reservation_.set_floor({});
      return fail(errc::cancelled, "flushing");
    }
  }
}

void BudgetAllocator::announce_wait(Error why, std::chrono::milliseconds timeout) const {
  why.code = waiting_for_memory;
  why.message += fmt::format(". Waiting up to {} s.", timeout.count() / 1000);
  reporter_.warn(why);
}

Result<ChargedFrame> BudgetAllocator::allocate() const {
  if (format_pool_.spec.pinning) {
    auto pinned = format_pool_.spec.pinning->make(reservation_);
    if (pinned || is_shortfall(pinned.error())) {
      return std::move(pinned).map(
          [](Owned<GstBuffer> buffer) { return ChargedFrame{std::nullopt, std::move(buffer)}; });
    }
    reporter_.report_pageable(pinned.error());
  }
  auto charge = reservation_.charge({format_pool_.spec.domain, format_pool_.spec.bytes});
  if (!charge) {
    return fail(std::move(charge.error()));
  }
  const bool lent = format_pool_.store->size() >= format_pool_.growth.floor();
  auto buffer = device_check_.frame_fits(lent).and_then(format_pool_.spec.make);
  if (!buffer) {
    // Check the device again: if another process took the memory since the first check, this is a shortfall.
    Result<> fits = is_shortfall(buffer.error()) ? Result<>{} : device_check_.frame_fits(true);
    return fail(std::move(fits ? buffer.error() : fits.error()));
  }
  return ChargedFrame{std::move(*charge), std::move(*buffer)};
}

Owned<GstBuffer> BudgetAllocator::add_to_store(ChargedFrame frame) const {
  return format_pool_.store->add(
      std::move(frame.buffer),
      std::make_shared<FrameAccounting>(std::move(frame.charge), reporter_.shared_stats(),
                                        format_pool_.spec.bytes));
}

}  // namespace tidepool::gst
