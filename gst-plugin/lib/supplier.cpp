#include "gst-plugin/lib/supplier.h"

#include <cmath>
#include <condition_variable>

#include <fmt/core.h>

#include "gst-plugin/lib/activity.h"
#include "gst-plugin/lib/guard.h"
#include "gst-plugin/lib/introspect.h"
#include "gst-plugin/lib/messages.h"

namespace tidepool::gst {
namespace {

using Growth = GrowthPolicy::Growth;
using Alarm = GrowthPolicy::Alarm;

// A thread that only fetches the next frame from its queue is back sooner than this.
constexpr std::chrono::microseconds least_starvation{50};

constexpr double usual_frame_rate = 30;

bool is_refusal(const Error& error) { return error.shortfall.has_value(); }

FloorRequest identity_of(GstElement* element) {
  return {name_of(element), {}, fmt::format("{}", static_cast<void*>(pipeline_of(element).get())), true};
}

/// False if it was stopped.
bool pause(std::chrono::milliseconds time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  return !std::condition_variable_any{}.wait_for(lock, stop, time, [&] { return stop.stop_requested(); });
}

GQuark filling_quark() {
  static const GQuark quark = g_quark_from_static_string("tidepool-filling-pools");
  return quark;
}

}  // namespace

Supplier::Supplier(GstElement* element, Budget budget, std::chrono::milliseconds wait_timeout,
                   std::shared_ptr<Tally> tally)
    : element_(element),
      identity_(identity_of(element)),
      wait_timeout_(wait_timeout),
      tally_(std::move(tally)),
      budget_(std::move(budget)),
      filling_pools_(attached<std::atomic<int>>(pipeline_of(element).get(), filling_quark())) {}

Supplier::~Supplier() {
  guarded([this] { close(); });
}

tl::expected<Owned<GstBuffer>, GstFlowReturn> Supplier::acquire(const std::shared_ptr<Stock>& stock,
                                                                const Request& request) {
  std::stop_source any;
  const auto interrupt = [&] { any.request_stop(); };
  const std::stop_callback on_pool_flush{request.stop, interrupt};
  const std::stop_callback on_flush{flush_.token(), interrupt};
  const std::stop_callback on_close{closed_.get_token(), interrupt};

  std::unique_lock lock{turn_, std::defer_lock};
  if (request.may_wait) {
    lock.lock();
  } else if (!lock.try_lock()) {
    return tl::unexpected{GST_FLOW_EOS};
  }
  if (closed_.stop_requested() || request.stop.stop_requested()) {
    return tl::unexpected{GST_FLOW_FLUSHING};
  }
  if (failed_) {
    return tl::unexpected{GST_FLOW_ERROR};
  }
  auto frame = supply(stock, request.may_wait, any.get_token());
  if (std::exchange(asking_, false)) {
    (void)reservation_->set_floor(stock_->cost(stock_->growth.floor()));  // It is no more than is held.
  }
  lock.unlock();

  if (frame && *frame) {
    return std::move(*frame);
  }
  if (frame || (!request.may_wait && frame.error().is(errc::budget_busy))) {
    return tl::unexpected{GST_FLOW_EOS};
  }
  if (frame.error().is(errc::cancelled)) {
    return tl::unexpected{GST_FLOW_FLUSHING};
  }
  fail_with(frame.error());
  return tl::unexpected{GST_FLOW_ERROR};
}

Result<Owned<GstBuffer>> Supplier::supply(const std::shared_ptr<Stock>& stock, bool may_wait,
                                          const std::stop_token& stop) {
  if (stock != stock_) {
    if (auto admitted = admit(stock, may_wait, stop); !admitted) {
      return fail(std::move(admitted.error()));
    }
  }
  if (auto frame = reuse()) {
    return frame;
  }
  auto frame = grow(Growth::none);
  if (frame ? *frame != nullptr : !is_refusal(frame.error())) {
    return frame;
  }
  return may_wait ? wait(stop) : nullptr;
}

Result<> Supplier::admit(const std::shared_ptr<Stock>& stock, bool may_wait, const std::stop_token& stop) {
  retire();
  if (stock->producer) {
    take_over(*stock->producer);
  }
  latency_read_.reset();
  if (!reservation_) {
    auto opened = budget_.reserve(identity_);
    if (!opened) {
      return fail(std::move(opened.error()));
    }
    const std::scoped_lock lock{mutex_};
    reservation_ = std::move(*opened);
  }
  std::erase(retired_, stock);
  const Demand floor = stock->cost(stock->growth.floor());
  if (Result<> reserved = reserve_on_device(*stock, may_wait, stop); !reserved) {
    return reserved;
  }
  // Where there is room, frames of the earlier format count beside the floor. Where there is not, they count
  // within it, and each new frame may have to wait for an old one: the stages hold no more of both together
  // than of one.
  const Demand earlier = earlier_frames();
  const bool apart =
      !earlier.empty() && stock->store->size() == 0 && reservation_->set_floor(floor + earlier);
  std::unique_lock lock{mutex_};
  if (apart) {
    reservation_ = reservation_->split();
    (void)reservation_->set_floor(floor);  // Frames that came back meanwhile have left it too large.
    retired_.clear();
  }
  stock_ = stock;
  set_filling_locked(true);
  lock.unlock();
  tally_->update([&](Stats& stats) { stats.memory = stock->kind.memory; });
  publish();
  if (!timer_) {
    timer_.emplace([this] { tend(); });
  }
  return {};
}

void Supplier::take_over(ProducerLink& producer) {
  std::unique_lock linking{producer.mutex};
  const auto earlier = std::exchange(producer.supplier, weak_from_this()).lock();
  linking.unlock();
  if (!earlier || earlier.get() == this) {
    return;
  }
  // If its turn is taken, or its stock is another's, it has found a new producer already.
  if (const std::unique_lock turn{earlier->turn_, std::try_to_lock};
      turn && earlier->stock_ && earlier->stock_->producer.get() == &producer) {
    earlier->retire();
    (void)earlier->reservation_->set_floor({});
  }
}

Result<> Supplier::reserve_floor(const Demand& floor, bool may_wait, const std::stop_token& stop) {
  Result<> reserved = reservation_->set_floor(floor);
  if (reserved || !reserved.error().is(errc::budget_busy) || !may_wait) {
    return reserved;
  }
  // Two pools that each waited with their old floor in hand could wait for each other.
  (void)reservation_->set_floor({});
  return reservation_->set_floor(floor,
                                 {wait_timeout_, stop, [this](const Error& why) { announce_wait(why); }});
}

Result<> Supplier::reserve_on_device(const Stock& stock, bool may_wait, const std::stop_token& stop) {
  const Demand floor = stock.cost(stock.growth.floor());
  const auto deadline = Clock::now() + wait_timeout_;
  for (bool first = true;; first = false) {
    if (Result<> reserved = reserve_floor(floor, may_wait, stop); !reserved) {
      return fail(stock.explain_floor(std::move(reserved.error()), Stock::Limit::budget));
    }
    Result<> fits = gate(stock).admits_floor((floor - stock.cost(stock.store->size()))[stock.kind.domain]);
    if (fits) {
      return {};
    }
    const bool waits = may_wait && fits.error().is(errc::budget_busy) && Clock::now() < deadline;
    // A floor that stays reserved makes the other pools give back their loans, but keeps out other floors.
    if (!waits || !gate(stock).loans_cover(fits.error())) {
      (void)reservation_->set_floor({});
    }
    if (!waits) {
      return fail(stock.explain_floor(std::move(fits.error()), Stock::Limit::device));
    }
    if (first) {
      announce_wait(fits.error());
    }
    // Nothing announces that another process has freed memory.
    if (!pause(tidepool::detail::Ticker::interval, stop)) {
      (void)reservation_->set_floor({});
      return fail(errc::cancelled, "flushing");
    }
  }
}

void Supplier::announce_wait(Error why) const {
  why.code = waiting_for_memory;
  why.message += fmt::format(". Waiting up to {} s.", wait_timeout_.count() / 1000);
  warn(why);
}

Demand Supplier::earlier_frames() {
  std::erase_if(retired_, [](const auto& stock) { return stock->store->size() == 0; });
  Demand bytes;
  for (const auto& stock : retired_) {
    bytes = bytes + stock->cost(stock->store->size());
  }
  return bytes;
}

Owned<GstBuffer> Supplier::reuse() {
  auto frame = stock_->store->lend();
  if (frame) {
    const std::scoped_lock lock{mutex_};
    stock_->growth.frame_returned();
    set_filling_locked(false);
    stock_->warm = true;
  }
  return frame;
}

Result<Owned<GstBuffer>> Supplier::grow(Growth growth) {
  Stock& stock = *stock_;
  const std::uint64_t frames = stock.store->size();
  if (frames < stock.growth.floor()) {
    growth = Growth::none;
  } else if (growth == Growth::none) {
    const std::scoped_lock lock{mutex_};
    if (frames >= stock.growth.allowance(false) ||
        (frames >= stock.growth.allowance(true) && holding_back_locked(reservation_->recalled()))) {
      return nullptr;
    }
  }
  auto fresh = obtain(growth);
  if (!fresh) {
    if (!is_refusal(fresh.error())) {
      fresh.error().message +=
          fmt::format(". {} asked for {} within {}", identity_.holder, to_string(stock.kind.bytes),
                      describe(budget_.snapshot(), stock.kind.domain));
    }
    return fail(std::move(fresh.error()));
  }
  if (growth == Growth::borrow) {
    const std::scoped_lock lock{mutex_};
    stock.growth.grew(growth);
    stock.warm = false;
  }
  // The count ends before the charge does, so that it never shows more than the budget.
  struct Receipt {
    Receipt(std::optional<Charge> paid, std::shared_ptr<Tally> tally, Bytes bytes)
        : charge(std::move(paid)), count(std::move(tally), bytes) {}
    std::optional<Charge> charge;
    CountedFrame count;
  };
  return stock.store->add(std::move(fresh->buffer),
                          std::make_shared<Receipt>(std::move(fresh->charge), tally_, stock.kind.bytes));
}

Result<Supplier::PaidFrame> Supplier::obtain(Growth growth) {
  Stock& stock = *stock_;
  const std::uint64_t frames = stock.store->size() + 1;
  if (growth == Growth::learn) {
    // Every frame is held and nothing moves, so all of them were needed, and one more.
    asking_ = true;
    if (auto raised = reservation_->ask_for_floor(stock.cost(frames)); !raised) {
      return fail(std::move(raised.error()));
    }
    std::unique_lock lock{mutex_};
    while (stock.growth.floor() < frames) {
      stock.growth.grew(growth);
    }
    lock.unlock();
    publish();
  }
  Result<PaidFrame> frame = pay_and_make();
  if (!frame && frame.error().is(errc::budget_busy) && frames <= stock.growth.floor()) {
    // Earlier frames are in the floor's way. In line, this recalls loans, and cannot end in a deadlock.
    asking_ = true;
    return reservation_
        ->ask_for_floor(larger_of(stock.cost(stock.growth.floor()), stock.cost(frames) + earlier_frames()))
        .and_then([&] { return pay_and_make(); });
  }
  return frame;
}

Result<Supplier::PaidFrame> Supplier::pay_and_make() {
  const Stock& stock = *stock_;
  if (stock.kind.pinning) {
    auto pinned = stock.kind.pinning->make(*reservation_);
    if (pinned || is_refusal(pinned.error())) {
      return std::move(pinned).map(
          [](Owned<GstBuffer> buffer) { return PaidFrame{std::nullopt, std::move(buffer)}; });
    }
    report_pageable(pinned.error());
  }
  auto charge = reservation_->charge({stock.kind.domain, stock.kind.bytes});
  if (!charge) {
    return fail(std::move(charge.error()));
  }
  const bool lent = stock.store->size() >= stock.growth.floor();
  auto buffer = gate(stock).admits_frame(lent).and_then(stock.kind.make);
  if (!buffer) {
    // Another process may have been quicker.
    Result<> fits = is_refusal(buffer.error()) ? Result<>{} : gate(stock).admits_frame(true);
    return fail(std::move(fits ? buffer.error() : fits.error()));
  }
  return PaidFrame{std::move(*charge), std::move(*buffer)};
}

Result<Owned<GstBuffer>> Supplier::wait(const std::stop_token& stop) {
  tally_->update([](Stats& stats) { ++stats.waits; });
  allow_for_latency();
  StandstillWatch watch;
  bool warned = false;
  while (!stop.stop_requested()) {
    const GrowthPolicy::Standstill standstill = watch.look(element_.lock().get());
    // Looked for after the observation: a stage gives its frame back before it falls idle.
    if (auto returned = reuse()) {
      wait_ended(standstill);
      return returned;
    }
    std::unique_lock lock{mutex_};
    const Growth growth = stock_->growth.decide(standstill);
    lock.unlock();

    auto frame = grow(growth);
    if (frame ? *frame != nullptr : !is_refusal(frame.error())) {
      return frame;
    }
    if (!frame) {
      const Alarm alarm = GrowthPolicy::alarm(standstill.downstream, standstill.unchanged,
                                              frame.error().is(errc::budget_busy), wait_timeout_);
      if (alarm == Alarm::fail) {
        return fail(stock_->explain_stall(std::move(frame.error())));
      }
      if (alarm == Alarm::warn && !std::exchange(warned, true)) {
        Error warning = stock_->explain_stall(std::move(frame.error()));
        warning.code = "waiting_for_frames";
        warn(warning);
      }
    }
    stock_->store->wait_for_idle(GrowthPolicy::next_look(standstill.waited), stop);
  }
  return fail(errc::cancelled, "flushing");
}

void Supplier::allow_for_latency() {
  const auto now = Clock::now();
  const auto element = element_.lock();
  const std::uint64_t headroom = total_frames(stock_->needs.headroom);
  if (!element || headroom == 0 || (latency_read_ && now - *latency_read_ < std::chrono::milliseconds{200})) {
    return;
  }
  latency_read_ = now;
  const auto latency = live_latency(element.get());
  const double rate = stock_->frame_rate > 0 ? stock_->frame_rate : usual_frame_rate;
  const std::scoped_lock lock{mutex_};
  stock_->growth.set_live_frames(latency ? 1 + static_cast<std::uint64_t>(std::ceil(
                                                   std::chrono::duration<double>{*latency}.count() * rate))
                                         : 0);
}

void Supplier::wait_ended(const GrowthPolicy::Standstill& standstill) {
  std::unique_lock lock{mutex_};
  const std::uint64_t floor = stock_->growth.floor();
  stock_->growth.wait_ended(standstill);
  lock.unlock();
  if (stock_->growth.floor() < floor) {
    (void)reservation_->set_floor(stock_->cost(stock_->growth.floor()));
    publish();
  }
}

void Supplier::frame_arrives(GstElement* element, Clock::duration gap) {
  std::unique_lock lock{mutex_};
  const std::shared_ptr<Stock> stock = stock_ && stock_->growth.is_watching() ? stock_ : nullptr;
  lock.unlock();
  if (!stock) {
    return;
  }
  const Sighting seen = observe_downstream(element);
  lock.lock();
  stock->growth.frame_arrived(seen.downstream == Downstream::starving && gap >= least_starvation, seen.queued,
                              stock->store->size(), Clock::now());
}

void Supplier::tend() {
  std::unique_lock lock{mutex_};
  const std::shared_ptr<Stock> stock = stock_;
  if (!stock) {
    return;
  }
  bool crowded = false;
  if (stock->kind.room && stock->store->size() > stock->growth.floor()) {
    lock.unlock();
    crowded = gate(*stock).is_crowded();
    lock.lock();
    if (stock != stock_) {
      return;
    }
  }
  const PoolUse use = stock->store->use();
  const bool can_spare = use.least_idle > 0 || use.frames > stock->growth.allowance(true);
  const bool recalled = can_spare && (crowded || reservation_->recalled());
  std::uint64_t keep = stock->growth.allowance(holding_back_locked(recalled));
  if (const auto in_use = stock->trimming.look(use, stock->growth.floor(), recalled, Clock::now())) {
    stock->growth.shrank_to(*in_use);
    keep = std::min(keep, *in_use);
  }
  reservation_->report_idle(
      stock->cost(use.idle - std::min(use.idle, use.frames - std::min(use.frames, keep))));
  lock.unlock();
  stock->store->keep_at_most(keep);
}

void Supplier::rest() {
  // If the lock is taken, a seek has the producer at work again.
  if (const std::unique_lock lock{turn_, std::try_to_lock}; lock) {
    leave();
  }
}

void Supplier::close() {
  closed_.request_stop();
  const std::scoped_lock lock{turn_};
  leave();
}

void Supplier::leave() {
  timer_.reset();
  retire();
  retired_.clear();
  const std::scoped_lock lock{mutex_};
  reservation_.reset();
}

void Supplier::retire() {
  std::unique_lock lock{mutex_};
  set_filling_locked(false);
  const auto stock = std::exchange(stock_, nullptr);
  lock.unlock();
  if (stock) {
    stock->warm = false;
    stock->store->keep_at_most(0);
    reservation_->report_idle({});
    retired_.push_back(stock);
  }
}

bool Supplier::holding_back_locked(bool recalled) const {
  return recalled || *filling_pools_ > (filling_ ? 1 : 0);
}

void Supplier::set_filling_locked(bool filling) {
  if (std::exchange(filling_, filling) != filling) {
    *filling_pools_ += filling ? 1 : -1;
  }
}

void Supplier::publish() {
  const Bytes limit = budget_.limits().of(stock_->kind.domain);
  tally_->update([&](Stats& stats) {
    stats.domain = stock_->kind.domain.name();
    stats.frame_bytes = stock_->kind.bytes;
    stats.floor_bytes = stock_->cost(stock_->growth.floor())[stock_->kind.domain];
    stats.budget_bytes = limit;
    stats.floor_frames = stock_->growth.floor();
    stats.learned_frames = stock_->growth.learned();
    stats.headroom_frames = total_frames(stock_->needs.headroom);
    stats.needs = describe(stock_->floor());
  });
}

void Supplier::fail_with(const Error& error) {
  const auto element = element_.lock();
  if (!failed_.exchange(true) && element) {
    post_error(element.get(), error);
  }
}

void Supplier::report_pageable(const Error& why) {
  tally_->update([](Stats& stats) { stats.memory = "system"; });
  if (!std::exchange(warned_of_pageable_, true)) {
    warn(Error{
        "pinning_failed",
        fmt::format("{}. Frames are in pageable memory, which is slower to and from the GPU.", why.message)});
  }
}

void Supplier::warn(const Error& warning) const {
  if (const auto element = element_.lock()) {
    post_warning(element.get(), warning);
  }
}

}  // namespace tidepool::gst
