#include "gst-plugin/pool/buyer.h"

#include <condition_variable>

#include <fmt/format.h>

#include "gst-plugin/support/messages.h"
#include "pool/ticker.h"

namespace tidepool::gst {
namespace {

using Clock = std::chrono::steady_clock;

/// False if it was stopped.
bool pause(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  return !std::condition_variable_any{}.wait_for(lock, stop, time, [&] { return stop.stop_requested(); });
}

}  // namespace

Result<> Buyer::reserve_in_budget(const Demand& floor, std::optional<std::chrono::milliseconds> patience,
                                  const std::stop_token& stop) const {
  Result<> reserved = reservation_.set_floor(floor);
  if (reserved || !reserved.error().is(errc::budget_busy) || !patience) {
    return reserved;
  }
  // Two pools that each waited with their old floor in hand could wait for each other.
  (void)reservation_.set_floor({});
  return reservation_.set_floor(floor,
                                {*patience, stop, [&](const Error& why) { announce_wait(why, *patience); }});
}

Result<> Buyer::reserve_floor(std::optional<std::chrono::milliseconds> patience,
                              const std::stop_token& stop) const {
  const Demand floor = stock_.cost(stock_.growth.floor());
  const auto start = Clock::now();
  for (bool first = true;; first = false) {
    if (Result<> reserved = reserve_in_budget(floor, patience, stop); !reserved) {
      return fail(stock_.explain_floor(std::move(reserved.error()), Stock::Limit::budget));
    }
    Result<> fits = gate_.admits_floor((floor - stock_.cost(stock_.store->size()))[stock_.kind.domain]);
    if (fits) {
      return {};
    }
    const bool waits = patience && fits.error().is(errc::budget_busy) && Clock::now() - start < *patience;
    // A floor that stays reserved makes the other pools give back their loans, but keeps out other floors.
    if (!waits || !gate_.loans_cover(fits.error())) {
      (void)reservation_.set_floor({});
    }
    if (!waits) {
      return fail(stock_.explain_floor(std::move(fits.error()), Stock::Limit::device));
    }
    if (first) {
      announce_wait(fits.error(), *patience);
    }
    // Nothing announces that another process has freed memory.
    if (!pause(tidepool::detail::Ticker::interval, stop)) {
      (void)reservation_.set_floor({});
      return fail(errc::cancelled, "flushing");
    }
  }
}

void Buyer::announce_wait(Error why, std::chrono::milliseconds patience) const {
  why.code = waiting_for_memory;
  why.message += fmt::format(". Waiting up to {} s.", patience.count() / 1000);
  reporter_.warn(why);
}

Result<PaidFrame> Buyer::buy_frame() const {
  if (stock_.kind.pinning) {
    auto pinned = stock_.kind.pinning->make(reservation_);
    if (pinned || is_refusal(pinned.error())) {
      return std::move(pinned).map(
          [](Owned<GstBuffer> buffer) { return PaidFrame{std::nullopt, std::move(buffer)}; });
    }
    reporter_.report_pageable(pinned.error());
  }
  auto charge = reservation_.charge({stock_.kind.domain, stock_.kind.bytes});
  if (!charge) {
    return fail(std::move(charge.error()));
  }
  const bool lent = stock_.store->size() >= stock_.growth.floor();
  auto buffer = gate_.admits_frame(lent).and_then(stock_.kind.make);
  if (!buffer) {
    // Another process may have been quicker.
    Result<> fits = is_refusal(buffer.error()) ? Result<>{} : gate_.admits_frame(true);
    return fail(std::move(fits ? buffer.error() : fits.error()));
  }
  return PaidFrame{std::move(*charge), std::move(*buffer)};
}

Owned<GstBuffer> Buyer::take_in(PaidFrame frame) const {
  // The count ends before the charge does, so that it never shows more than the budget.
  struct Receipt {
    Receipt(std::optional<Charge> paid, std::shared_ptr<Tally> tally, Bytes bytes)
        : charge(std::move(paid)), count(std::move(tally), bytes) {}
    std::optional<Charge> charge;
    CountedFrame count;
  };
  return stock_.store->add(
      std::move(frame.buffer),
      std::make_shared<Receipt>(std::move(frame.charge), reporter_.tally(), stock_.kind.bytes));
}

}  // namespace tidepool::gst
