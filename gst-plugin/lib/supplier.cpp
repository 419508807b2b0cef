#include "gst-plugin/lib/supplier.h"

#include <fmt/core.h>

#include "gst-plugin/lib/activity.h"
#include "gst-plugin/lib/introspect.h"
#include "gst-plugin/lib/messages.h"

namespace tidepool::gst {
namespace {

using Growth = GrowthPolicy::Growth;
using Alarm = GrowthPolicy::Alarm;

// Waiting in the budget is what makes other holders give back what they were lent. It is kept short, since a
// frame of our own may come back meanwhile.
constexpr std::chrono::milliseconds recall_time{100};

bool is_refusal(const Error& error) {
  return error.is(errc::budget_busy) || error.is(errc::budget_too_small);
}

FloorRequest identity_of(GstElement* element) {
  return {name_of(element), {}, fmt::format("{}", static_cast<void*>(pipeline_of(element).get()))};
}

std::shared_ptr<std::atomic<int>> filling_pools_of(GstElement* element) {
  using Count = std::shared_ptr<std::atomic<int>>;
  static const GQuark quark = g_quark_from_static_string("tidepool-filling-pools");
  const auto pipeline = pipeline_of(element);
  auto fresh = std::make_unique<Count>(std::make_shared<std::atomic<int>>());
  if (g_object_replace_qdata(
          G_OBJECT(pipeline.get()), quark, nullptr, fresh.get(),
          [](gpointer count) { delete static_cast<Count*>(count); }, nullptr) != FALSE) {
    return *fresh.release();
  }
  return *static_cast<Count*>(g_object_get_qdata(G_OBJECT(pipeline.get()), quark));
}

Demand cost_of(const Stock& stock, std::uint64_t frames) {
  return {stock.kind.domain, stock.kind.bytes * frames};
}

std::vector<Need> floor_of(const Stock& stock) {
  std::vector<Need> floor = stock.needs.floor;
  floor.push_back({"downstream", reason::learned, static_cast<std::uint32_t>(stock.policy.learned())});
  return floor;
}

/// Adds the terms, and what would make them fit, to the budget's refusal of a floor.
Error explain_floor(Error refusal, const Stock& stock) {
  if (!refusal.shortfall) {
    return refusal;
  }
  const PoolNeeds needs{stock.kind.domain, stock.kind.bytes, floor_of(stock), {}};
  refusal.message += fmt::format(". That is {} frames of {}: {}.", total_frames(needs.floor),
                                 to_string(needs.frame_bytes), describe(needs.floor));
  const auto setting = setting_that_fits(needs, refusal.shortfall->available);
  refusal.message += fmt::format(
      " It would fit with {}a budget larger by {}MiB.", setting ? *setting + ", or with " : "",
      (refusal.shortfall->needed - refusal.shortfall->available).rounded_up(mib(1)).count() / mib(1).count());
  return refusal;
}

Error explain_stall(Error refusal, const Stock& stock) {
  refusal.message += fmt::format(
      ". All {} frames of {} are held ({}), and none comes back. Raise the budget, or lower the lookahead, "
      "B-frames or queue sizes downstream.",
      stock.store->size(), to_string(stock.kind.bytes), describe(floor_of(stock)));
  return refusal;
}

}  // namespace

Stock::Stock(FrameKind frame_kind, std::vector<Need> floor, std::vector<Need> headroom)
    : kind(std::move(frame_kind)),
      needs{kind.domain, kind.bytes, std::move(floor), std::move(headroom)},
      store(std::make_shared<FrameStore>(kind.purge)),
      policy(total_frames(needs.floor), total_frames(needs.headroom)) {}

Supplier::Supplier(GstElement* element, Budget budget, std::chrono::milliseconds wait_timeout,
                   std::shared_ptr<Tally> tally)
    : element_(element),
      identity_(identity_of(element)),
      wait_timeout_(wait_timeout),
      tally_(std::move(tally)),
      budget_(std::move(budget)),
      filling_pools_(filling_pools_of(element)) {}

tl::expected<Owned<GstBuffer>, GstFlowReturn> Supplier::acquire(const std::shared_ptr<Stock>& stock,
                                                                const Request& request) {
  std::stop_source any;
  const auto interrupt = [&] { any.request_stop(); };
  const std::stop_callback on_pool_flush{request.stop, interrupt};
  const std::stop_callback on_flush{flush_.token(), interrupt};
  const std::stop_callback on_close{closed_.get_token(), interrupt};

  std::unique_lock lock{mutex_, std::defer_lock};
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
  auto frame = supply_locked(stock, request.may_wait, any.get_token());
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

Result<Owned<GstBuffer>> Supplier::supply_locked(const std::shared_ptr<Stock>& stock, bool may_wait,
                                                 const std::stop_token& stop) {
  if (stock != stock_) {
    if (auto admitted = admit_locked(stock, may_wait, stop); !admitted) {
      return fail(explain_floor(std::move(admitted.error()), *stock));
    }
  }
  if (auto frame = reuse_locked()) {
    return frame;
  }
  auto frame = grow_locked(Growth::none, stop);
  if (frame ? *frame != nullptr : !is_refusal(frame.error())) {
    return frame;
  }
  return may_wait ? wait_locked(stop) : nullptr;
}

Result<> Supplier::admit_locked(const std::shared_ptr<Stock>& stock, bool may_wait,
                                const std::stop_token& stop) {
  retire_locked();
  if (!reservation_) {
    auto opened = budget_.reserve(identity_);
    if (!opened) {
      return fail(std::move(opened.error()));
    }
    reservation_ = std::move(*opened);
  }
  const Demand floor = cost_of(*stock, stock->policy.floor());
  Result<> reserved = reservation_->set_floor(floor);
  if (!reserved && reserved.error().is(errc::budget_busy) && may_wait) {
    // Two pools that each waited with their old floor in hand could wait for each other.
    (void)reservation_->set_floor({});
    const auto announce = [&](const Error& why) {
      warn("waiting_for_memory",
           fmt::format("{}. Waiting up to {} s.", why.message, wait_timeout_.count() / 1000));
    };
    reserved = reservation_->set_floor(floor, {wait_timeout_, stop, announce});
  }
  if (reserved) {
    stock_ = stock;
    set_filling_locked(true);
    publish_locked();
  }
  return reserved;
}

Owned<GstBuffer> Supplier::reuse_locked() {
  stock_->store->keep_at_most(allowance_locked());
  auto frame = stock_->store->lend();
  if (frame) {
    stock_->policy.frame_returned();
    set_filling_locked(false);
  }
  return frame;
}

Result<Owned<GstBuffer>> Supplier::grow_locked(Growth growth, const std::stop_token& stop) {
  Stock& stock = *stock_;
  const std::uint64_t frames = stock.store->size();
  if (frames < stock.policy.floor()) {
    growth = Growth::none;
  }
  if (growth == Growth::learn) {
    // Every frame is held and nothing moves, so all of them were needed, and one more.
    if (auto raised = reservation_->set_floor(cost_of(stock, frames + 1), {recall_time, stop}); !raised) {
      return fail(std::move(raised.error()));
    }
    while (stock.policy.floor() <= frames) {
      stock.policy.grew(growth);
    }
    publish_locked();
  } else if (growth == Growth::none && frames >= allowance_locked()) {
    return nullptr;
  }

  auto charge = reservation_->charge(cost_of(stock, 1));
  if (!charge) {
    return fail(std::move(charge.error()));
  }
  auto fresh = stock.kind.make();
  if (!fresh) {
    return fresh;
  }
  if (growth == Growth::borrow) {
    stock.policy.grew(growth);
  }
  // The count ends before the charge does, so that it never shows more than the budget.
  struct Receipt {
    Receipt(Charge paid, std::shared_ptr<Tally> tally, Bytes bytes)
        : charge(std::move(paid)), count(std::move(tally), bytes) {}
    Charge charge;
    CountedFrame count;
  };
  return stock.store->add(std::move(*fresh),
                          std::make_shared<Receipt>(std::move(*charge), tally_, stock.kind.bytes));
}

Result<Owned<GstBuffer>> Supplier::wait_locked(const std::stop_token& stop) {
  tally_->update([](Stats& stats) { ++stats.waits; });
  GrowthPolicy& policy = stock_->policy;
  auto start = Clock::now();
  auto changed = start;
  std::optional<Downstream> seen;
  bool warned = false;

  while (!stop.stop_requested()) {
    const auto element = element_.lock();
    const Downstream downstream = element ? observe_downstream(element.get()) : Downstream::paused;
    const auto now = Clock::now();
    // Looked for after the observation: a stage gives its frame back before it falls idle.
    if (auto frame = reuse_locked()) {
      policy.wait_ended(now - start);
      return frame;
    }
    changed = downstream == seen ? changed : now;
    start = downstream == Downstream::paused ? now : start;
    seen = downstream;

    auto frame = grow_locked(policy.decide(downstream, now - start, now - changed), stop);
    if (frame ? *frame != nullptr : !is_refusal(frame.error())) {
      return frame;
    }
    if (!frame) {
      const Alarm alarm =
          GrowthPolicy::alarm(downstream, now - changed, frame.error().is(errc::budget_busy), wait_timeout_);
      if (alarm == Alarm::fail) {
        return fail(explain_stall(std::move(frame.error()), *stock_));
      }
      if (alarm == Alarm::warn && !std::exchange(warned, true)) {
        warn("waiting_for_frames", explain_stall(std::move(frame.error()), *stock_).message);
      }
    }
    stock_->store->wait_for_idle(GrowthPolicy::next_look(now - start), stop);
  }
  return fail(errc::cancelled, "flushing");
}

void Supplier::rest() {
  // If the lock is taken, a seek has the producer at work again.
  if (const std::unique_lock lock{mutex_, std::try_to_lock}; lock) {
    retire_locked();
    reservation_.reset();
  }
}

void Supplier::close() {
  closed_.request_stop();
  const std::scoped_lock lock{mutex_};
  retire_locked();
  reservation_.reset();
}

std::uint64_t Supplier::allowance_locked() const {
  return stock_->policy.allowance(reservation_->recalled() || *filling_pools_ > (filling_ ? 1 : 0));
}

void Supplier::set_filling_locked(bool filling) {
  if (std::exchange(filling_, filling) != filling) {
    *filling_pools_ += filling ? 1 : -1;
  }
}

void Supplier::retire_locked() {
  set_filling_locked(false);
  if (const auto stock = std::exchange(stock_, nullptr)) {
    stock->store->keep_at_most(0);
  }
}

void Supplier::publish_locked() {
  const Bytes limit = budget_.limits().of(stock_->kind.domain);
  tally_->update([&](Stats& stats) {
    stats.domain = stock_->kind.domain.name();
    stats.frame_bytes = stock_->kind.bytes;
    stats.budget_bytes = limit;
    stats.floor_frames = stock_->policy.floor();
    stats.learned_frames = stock_->policy.learned();
    stats.headroom_frames = total_frames(stock_->needs.headroom);
    stats.needs = describe(floor_of(*stock_));
  });
}

void Supplier::fail_with(const Error& error) {
  const auto element = element_.lock();
  if (!failed_.exchange(true) && element) {
    post_error(element.get(), error);
  }
}

void Supplier::warn(const std::string& code, const std::string& text) const {
  if (const auto element = element_.lock()) {
    post_warning(element.get(), code, text);
  }
}

}  // namespace tidepool::gst
