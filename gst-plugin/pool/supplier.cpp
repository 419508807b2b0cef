#include "gst-plugin/pool/supplier.h"

#include <cmath>

#include <fmt/format.h>

#include "gst-plugin/pool/activity.h"
#include "gst-plugin/support/guard.h"
#include "gst-plugin/support/introspect.h"

namespace tidepool::gst {
namespace {

using Growth = GrowthPolicy::Growth;
using Alarm = GrowthPolicy::Alarm;

// A thread that only fetches the next frame from its queue is back sooner than this.
constexpr std::chrono::microseconds least_starvation{50};

constexpr double usual_frame_rate = 30;

FloorRequest identity_of(GstElement* element) {
  return {name_of(element), {}, fmt::format("{}", static_cast<void*>(pipeline_of(element).get())), true};
}

}  // namespace

Supplier::Supplier(GstElement* element, Budget budget, std::chrono::milliseconds wait_timeout,
                   std::shared_ptr<Tally> tally)
    : identity_(identity_of(element)),
      wait_timeout_(wait_timeout),
      reporter_(element, std::move(tally)),
      budget_(std::move(budget)),
      filling_(element) {}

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
  if (failed()) {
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
  if (Result<> reserved =
          buyer(*stock).reserve_floor(may_wait ? std::optional{wait_timeout_} : std::nullopt, stop);
      !reserved) {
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
  filling_.set(true);
  lock.unlock();
  reporter_.tally()->update([&](Stats& stats) { stats.memory = stock->kind.memory; });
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
    filling_.set(false);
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
  return buyer(stock).take_in(std::move(*fresh));
}

Result<PaidFrame> Supplier::obtain(Growth growth) {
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
  Result<PaidFrame> frame = buyer(stock).buy_frame();
  if (!frame && frame.error().is(errc::budget_busy) && frames <= stock.growth.floor()) {
    // Earlier frames are in the floor's way. In line, this recalls loans, and cannot end in a deadlock.
    asking_ = true;
    return reservation_
        ->ask_for_floor(larger_of(stock.cost(stock.growth.floor()), stock.cost(frames) + earlier_frames()))
        .and_then([&] { return buyer(stock).buy_frame(); });
  }
  return frame;
}

Result<Owned<GstBuffer>> Supplier::wait(const std::stop_token& stop) {
  reporter_.tally()->update([](Stats& stats) { ++stats.waits; });
  allow_for_latency();
  StandstillWatch watch;
  bool warned = false;
  while (!stop.stop_requested()) {
    const GrowthPolicy::Standstill standstill = watch.look(reporter_.element().get());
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
        reporter_.warn(warning);
      }
    }
    stock_->store->wait_for_idle(GrowthPolicy::next_look(standstill.waited), stop);
  }
  return fail(errc::cancelled, "flushing");
}

void Supplier::allow_for_latency() {
  const auto now = Clock::now();
  const auto element = reporter_.element();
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
  filling_.set(false);
  const auto stock = std::exchange(stock_, nullptr);
  lock.unlock();
  if (stock) {
    stock->warm = false;
    stock->store->keep_at_most(0);
    reservation_->report_idle({});
    retired_.push_back(stock);
  }
}

bool Supplier::holding_back_locked(bool recalled) const { return recalled || filling_.others_are_filling(); }

void Supplier::publish() const { reporter_.publish(*stock_, budget_.limits().of(stock_->kind.domain)); }

}  // namespace tidepool::gst
