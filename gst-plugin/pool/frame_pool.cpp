#include "gst-plugin/pool/frame_pool.h"

#include <cmath>

#include <fmt/format.h>

#include "gst-plugin/pool/activity.h"
#include "gst-plugin/support/guard.h"
#include "gst-plugin/support/introspect.h"

namespace tidepool::gst {
namespace {

using Growth = GrowthPolicy::Growth;
using Alarm = GrowthPolicy::Alarm;

// A shorter gap between pushes is just a thread fetching the next frame from its queue, not starvation.
constexpr std::chrono::microseconds min_starvation{50};

constexpr double default_frame_rate = 30;

FloorRequest floor_request_for(GstElement* element) {
  return {name_of(element), {}, fmt::format("{}", static_cast<void*>(pipeline_of(element).get())), true};
}

}  // namespace

FramePool::FramePool(GstElement* element, Budget budget, std::chrono::milliseconds wait_timeout,
                     std::shared_ptr<SharedStats> shared_stats)
    : floor_request_(floor_request_for(element)),
      wait_timeout_(wait_timeout),
      reporter_(element, std::move(shared_stats)),
      budget_(std::move(budget)),
      warmup_(element) {}

FramePool::~FramePool() {
  guarded([this] { close(); });
}

tl::expected<Owned<GstBuffer>, GstFlowReturn> FramePool::acquire(
    const std::shared_ptr<FormatPool>& format_pool, const AcquireOptions& options) {
  std::stop_source any;
  const auto interrupt = [&] { any.request_stop(); };
  const std::stop_callback on_pool_flush{options.stop, interrupt};
  const std::stop_callback on_flush{flush_.token(), interrupt};
  const std::stop_callback on_close{closed_.get_token(), interrupt};

  std::unique_lock lock{acquire_mutex_, std::defer_lock};
  if (options.may_wait) {
    lock.lock();
  } else if (!lock.try_lock()) {
    return tl::unexpected{GST_FLOW_EOS};
  }
  if (closed_.stop_requested() || options.stop.stop_requested()) {
    return tl::unexpected{GST_FLOW_FLUSHING};
  }
  if (failed()) {
    return tl::unexpected{GST_FLOW_ERROR};
  }
  auto frame = next_frame(format_pool, options.may_wait, any.get_token());
  if (std::exchange(floor_request_queued_, false)) {
    // This cannot fail, since it is no more than is reserved.
    (void)reservation_->set_floor(format_pool_->cost(format_pool_->growth.floor()));
  }
  lock.unlock();

  if (frame && *frame) {
    return std::move(*frame);
  }
  if (frame || (!options.may_wait && frame.error().is(errc::budget_busy))) {
    return tl::unexpected{GST_FLOW_EOS};
  }
  if (frame.error().is(errc::cancelled)) {
    return tl::unexpected{GST_FLOW_FLUSHING};
  }
  fail_with(frame.error());
  return tl::unexpected{GST_FLOW_ERROR};
}

Result<Owned<GstBuffer>> FramePool::next_frame(const std::shared_ptr<FormatPool>& format_pool, bool may_wait,
                                               const std::stop_token& stop) {
  if (format_pool != format_pool_) {
    if (auto activated = activate(format_pool, may_wait, stop); !activated) {
      return fail(std::move(activated.error()));
    }
  }
  if (auto frame = reuse()) {
    return frame;
  }
  auto frame = grow(Growth::none);
  if (frame ? *frame != nullptr : !is_shortfall(frame.error())) {
    return frame;
  }
  return may_wait ? wait(stop) : nullptr;
}

Result<> FramePool::activate(const std::shared_ptr<FormatPool>& format_pool, bool may_wait,
                             const std::stop_token& stop) {
  retire();
  if (format_pool->producer) {
    take_over(*format_pool->producer);
  }
  latency_read_.reset();
  if (!reservation_) {
    auto opened = budget_.reserve(floor_request_);
    if (!opened) {
      return fail(std::move(opened.error()));
    }
    const std::scoped_lock lock{mutex_};
    reservation_ = std::move(*opened);
  }
  std::erase(retired_, format_pool);
  const Demand floor = format_pool->cost(format_pool->growth.floor());
  if (Result<> reserved =
          allocator(*format_pool).reserve_floor(may_wait ? std::optional{wait_timeout_} : std::nullopt, stop);
      !reserved) {
    return reserved;
  }
  // If the budget has room, frames of earlier formats are charged in addition to the new floor. Otherwise
  // they count within it, and each new frame may have to wait for an old one to return. That is safe, because
  // the stages hold no more frames of both formats together than of one.
  const Demand earlier = retired_bytes();
  const bool counted_separately =
      !earlier.empty() && format_pool->store->size() == 0 && reservation_->set_floor(floor + earlier);
  std::unique_lock lock{mutex_};
  if (counted_separately) {
    reservation_ = reservation_->split();
    (void)reservation_->set_floor(floor);  // Frames that returned meanwhile have left the floor too large.
    retired_.clear();
  }
  format_pool_ = format_pool;
  warmup_.set(true);
  lock.unlock();
  reporter_.shared_stats()->update([&](PoolStats& stats) { stats.memory = format_pool->spec.memory; });
  publish();
  if (!timer_) {
    timer_.emplace([this] { trim(); });
  }
  return {};
}

void FramePool::take_over(ProducerLink& producer) {
  std::unique_lock linking{producer.mutex};
  const auto earlier = std::exchange(producer.frame_pool, weak_from_this()).lock();
  linking.unlock();
  if (!earlier || earlier.get() == this) {
    return;
  }
  // If the earlier pool is acquiring, or its frames belong to another producer, it is in use again and keeps
  // its floor.
  if (const std::unique_lock acquiring{earlier->acquire_mutex_, std::try_to_lock};
      acquiring && earlier->format_pool_ && earlier->format_pool_->producer.get() == &producer) {
    earlier->retire();
    (void)earlier->reservation_->set_floor({});
  }
}

Demand FramePool::retired_bytes() {
  std::erase_if(retired_, [](const auto& format_pool) { return format_pool->store->size() == 0; });
  Demand bytes;
  for (const auto& format_pool : retired_) {
    bytes = bytes + format_pool->cost(format_pool->store->size());
  }
  return bytes;
}

Owned<GstBuffer> FramePool::reuse() {
  auto frame = format_pool_->store->lend();
  if (frame) {
    const std::scoped_lock lock{mutex_};
    format_pool_->growth.frame_returned();
    warmup_.set(false);
    format_pool_->warm = true;
  }
  return frame;
}

Result<Owned<GstBuffer>> FramePool::grow(Growth growth) {
  FormatPool& format_pool = *format_pool_;
  const std::uint64_t frames = format_pool.store->size();
  if (frames < format_pool.growth.floor()) {
    growth = Growth::none;
  } else if (growth == Growth::none) {
    const std::scoped_lock lock{mutex_};
    if (frames >= format_pool.growth.allowed_frames(false) ||
        (frames >= format_pool.growth.allowed_frames(true) &&
         must_stay_at_floor_locked(reservation_->recalled()))) {
      return nullptr;
    }
  }
  auto fresh = allocate(growth);
  if (!fresh) {
    if (!is_shortfall(fresh.error())) {
      fresh.error().message +=
          fmt::format(". {} asked for {} within {}", floor_request_.holder, to_string(format_pool.spec.bytes),
                      describe(budget_.snapshot(), format_pool.spec.domain));
    }
    return fail(std::move(fresh.error()));
  }
  if (growth == Growth::borrow) {
    const std::scoped_lock lock{mutex_};
    format_pool.growth.grew(growth);
    format_pool.warm = false;
  }
  return allocator(format_pool).add_to_store(std::move(*fresh));
}

Result<ChargedFrame> FramePool::allocate(Growth growth) {
  FormatPool& format_pool = *format_pool_;
  const std::uint64_t frames = format_pool.store->size() + 1;
  if (growth == Growth::learn) {
    // Every frame is held and the pipeline has stalled, so the real need is at least one frame more.
    floor_request_queued_ = true;
    if (auto raised = reservation_->ask_for_floor(format_pool.cost(frames)); !raised) {
      return fail(std::move(raised.error()));
    }
    std::unique_lock lock{mutex_};
    while (format_pool.growth.floor() < frames) {
      format_pool.growth.grew(growth);
    }
    lock.unlock();
    publish();
  }
  Result<ChargedFrame> frame = allocator(format_pool).allocate();
  if (!frame && frame.error().is(errc::budget_busy) && frames <= format_pool.growth.floor()) {
    // Frames of earlier formats occupy part of the floor, so ask for a larger one. A queued request recalls
    // loans, and the budget checks it for deadlock.
    floor_request_queued_ = true;
    return reservation_
        ->ask_for_floor(larger_of(format_pool.cost(format_pool.growth.floor()),
                                  format_pool.cost(frames) + retired_bytes()))
        .and_then([&] { return allocator(format_pool).allocate(); });
  }
  return frame;
}

Result<Owned<GstBuffer>> FramePool::wait(const std::stop_token& stop) {
  reporter_.shared_stats()->update([](PoolStats& stats) { ++stats.waits; });
  allow_for_latency();
  StallObserver observer;
  bool warned = false;
  while (!stop.stop_requested()) {
    const GrowthPolicy::ProducerWait wait_state = observer.observe(reporter_.element().get());
    // Check for a returned frame after sampling, because a stage returns its frame before it becomes idle.
    if (auto returned = reuse()) {
      wait_ended(wait_state);
      return returned;
    }
    std::unique_lock lock{mutex_};
    const Growth growth = format_pool_->growth.decide(wait_state);
    lock.unlock();

    auto frame = grow(growth);
    if (frame ? *frame != nullptr : !is_shortfall(frame.error())) {
      return frame;
    }
    if (!frame) {
      const Alarm alarm = GrowthPolicy::alarm(wait_state.downstream, wait_state.unchanged,
                                              frame.error().is(errc::budget_busy), wait_timeout_);
      if (alarm == Alarm::fail) {
        return fail(format_pool_->explain_stall(std::move(frame.error())));
      }
      if (alarm == Alarm::warn && !std::exchange(warned, true)) {
        Error warning = format_pool_->explain_stall(std::move(frame.error()));
        warning.code = "waiting_for_frames";
        reporter_.warn(warning);
      }
    }
    format_pool_->store->wait_for_idle(GrowthPolicy::poll_interval(wait_state.waited), stop);
  }
  return fail(errc::cancelled, "flushing");
}

void FramePool::allow_for_latency() {
  const auto now = Clock::now();
  const auto element = reporter_.element();
  const std::uint64_t headroom = total_frames(format_pool_->needs.headroom);
  if (!element || headroom == 0 || (latency_read_ && now - *latency_read_ < std::chrono::milliseconds{200})) {
    return;
  }
  latency_read_ = now;
  const auto latency = live_latency(element.get());
  const double rate = format_pool_->frame_rate > 0 ? format_pool_->frame_rate : default_frame_rate;
  const std::scoped_lock lock{mutex_};
  format_pool_->growth.set_live_frames(
      latency
          ? 1 + static_cast<std::uint64_t>(std::ceil(std::chrono::duration<double>{*latency}.count() * rate))
          : 0);
}

void FramePool::wait_ended(const GrowthPolicy::ProducerWait& wait_state) {
  std::unique_lock lock{mutex_};
  const std::uint64_t floor = format_pool_->growth.floor();
  format_pool_->growth.wait_ended(wait_state);
  lock.unlock();
  if (format_pool_->growth.floor() < floor) {
    (void)reservation_->set_floor(format_pool_->cost(format_pool_->growth.floor()));
    publish();
  }
}

void FramePool::on_frame(GstElement* element, Clock::duration gap) {
  std::unique_lock lock{mutex_};
  const std::shared_ptr<FormatPool> format_pool =
      format_pool_ && format_pool_->growth.needs_arrival_report() ? format_pool_ : nullptr;
  lock.unlock();
  if (!format_pool) {
    return;
  }
  const DownstreamSample seen = observe_downstream(element);
  lock.lock();
  format_pool->growth.frame_arrived(seen.downstream == Downstream::starving && gap >= min_starvation,
                                    seen.queued, format_pool->store->size(), Clock::now());
}

void FramePool::trim() {
  std::unique_lock lock{mutex_};
  const std::shared_ptr<FormatPool> format_pool = format_pool_;
  if (!format_pool) {
    return;
  }
  bool device_is_low = false;
  if (format_pool->spec.device_memory && format_pool->store->size() > format_pool->growth.floor()) {
    lock.unlock();
    device_is_low = device_check(*format_pool).is_low();
    lock.lock();
    if (format_pool != format_pool_) {
      return;
    }
  }
  const PoolUse use = format_pool->store->use();
  const bool can_spare = use.least_idle > 0 || use.frames > format_pool->growth.allowed_frames(true);
  const bool recalled = can_spare && (device_is_low || reservation_->recalled());
  std::uint64_t keep = format_pool->growth.allowed_frames(must_stay_at_floor_locked(recalled));
  if (const auto in_use =
          format_pool->trimming.frames_to_keep(use, format_pool->growth.floor(), recalled, Clock::now())) {
    format_pool->growth.shrank_to(*in_use);
    keep = std::min(keep, *in_use);
  }
  reservation_->report_idle(
      format_pool->cost(use.idle - std::min(use.idle, use.frames - std::min(use.frames, keep))));
  lock.unlock();
  format_pool->store->keep_at_most(keep);
}

void FramePool::release_floor() {
  // If the lock is taken, a seek has restarted the producer, which still needs the floor.
  if (const std::unique_lock lock{acquire_mutex_, std::try_to_lock}; lock) {
    release_all();
  }
}

void FramePool::close() {
  closed_.request_stop();
  const std::scoped_lock lock{acquire_mutex_};
  release_all();
}

void FramePool::release_all() {
  timer_.reset();
  retire();
  retired_.clear();
  const std::scoped_lock lock{mutex_};
  reservation_.reset();
}

void FramePool::retire() {
  std::unique_lock lock{mutex_};
  warmup_.set(false);
  const auto format_pool = std::exchange(format_pool_, nullptr);
  lock.unlock();
  if (format_pool) {
    format_pool->warm = false;
    format_pool->store->keep_at_most(0);
    reservation_->report_idle({});
    retired_.push_back(format_pool);
  }
}

bool FramePool::must_stay_at_floor_locked(bool recalled) const {
  return recalled || warmup_.others_are_warming_up();
}

void FramePool::publish() const {
  reporter_.publish(*format_pool_, budget_.limits().of(format_pool_->spec.domain));
}

}  // namespace tidepool::gst
