#include "gst-plugin/pool/pool_element.h"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "gst-plugin/pool/memory/choice.h"
#include "gst-plugin/pool/topology.h"
#include "gst-plugin/support/introspect.h"
#include "gst-plugin/support/messages.h"

namespace tidepool::gst {
namespace {

/// Parses the `budget` property. The value is empty for `auto`.
Result<std::optional<Bytes>> size_from(const std::string& text) {
  const std::optional<Bytes> size = parse_bytes(text);
  if (!size && text != "auto") {
    return fail(Error{
        "invalid_budget",
        fmt::format("budget={} is not a size. Give one such as 512MiB, 2G or 1048576, or auto.", text)});
  }
  return size;
}

}  // namespace

PoolElement::PoolRun PoolElement::run() const {
  const std::scoped_lock lock{mutex_};
  return run_;
}

PoolStats PoolElement::stats() const {
  const PoolRun current = run();
  PoolStats stats = current.shared_stats->read();
  if (current.membership && !stats.domain.empty()) {
    stats.budget_bytes = current.membership->budget().limits().of(Domain::gpu(stats.domain, false));
  }
  return stats;
}

bool PoolElement::start() {
  const std::scoped_lock resize_lock{resize_mutex_};
  const PoolSettings chosen = settings.read();
  const auto size = size_from(chosen.budget);
  auto membership = size.and_then([&](const std::optional<Bytes>& bytes) {
    return BudgetMembership::join(element_, chosen.budget_name, bytes);
  });
  if (!membership) {
    post_error(element_, membership.error());
    return false;
  }
  PoolRun fresh;
  fresh.membership = std::move(*membership);
  fresh.frame_pool = std::make_shared<FramePool>(element_, fresh.membership->budget(), chosen.wait_timeout,
                                                 fresh.shared_stats);
  if (*size && fresh.membership->is_supplied()) {
    report_override(chosen.budget);
  }
  const std::scoped_lock lock{mutex_};
  std::swap(run_, fresh);
  return true;
}

void PoolElement::set_budget(const std::string& text) {
  const std::scoped_lock resize_lock{resize_mutex_};
  const auto membership = run().membership;
  const auto size = size_from(text);
  if (membership && !size) {
    post_warning(element_, size.error());
    return;
  }
  settings.update([&](PoolSettings& chosen) { chosen.budget = text; });
  if (!membership) {
    return;
  }
  if (*size && membership->is_supplied()) {
    report_override(text);
    return;
  }
  membership->set_size(*size);
  const BudgetSnapshot budget = membership->budget().snapshot();
  for (const auto& [domain, floors] : budget.floors) {
    if (floors > budget.limits.of(domain)) {
      post_warning(
          element_, "budget_below_floor",
          fmt::format("Streams that are running keep their floors, which take {} of {} memory in {}.",
                      to_string(floors), domain.name(), describe(budget, domain)));
      break;
    }
  }
}

void PoolElement::report_override(const std::string& budget) const {
  post_warning(
      element_, "budget_overridden",
      fmt::format("budget={} has no effect, since the application set the pipeline's budget.", budget));
}

void PoolElement::stop() {
  const PoolRun ending = run();
  if (ending.frame_pool) {
    ending.for_each_pool(std::mem_fn(&FramePool::close));
  }
  early_return_.forget();
  const std::scoped_lock lock{mutex_};
  run_ = {ending.shared_stats, nullptr, nullptr};
}

bool PoolElement::answer_allocation_query(GstQuery* allocation) {
  early_return_.forget();
  const PoolRun current = run();
  auto frame_pool = current.frame_pool;
  if (frame_pool && has_several_producers(sink_)) {
    frame_pool = std::make_shared<FramePool>(element_, current.membership->budget(),
                                             settings.read().wait_timeout, current.shared_stats);
    const std::scoped_lock lock{mutex_};
    if (!run_.frame_pool || current.frame_pool->closed()) {
      return false;
    }
    std::erase_if(run_.other_pools, std::mem_fn(&std::weak_ptr<FramePool>::expired));
    run_.other_pools.push_back(frame_pool);
  }
  return frame_pool &&
         offer_pool(sink_, source_, allocation, std::move(frame_pool), settings.read().overrides);
}

GstFlowReturn PoolElement::chain(Owned<GstBuffer> frame) {
  const PoolRun current = run();
  if (!current.frame_pool) {
    return GST_FLOW_FLUSHING;
  }
  // Some decoders continue with their own memory after the pool has failed, so stop the stream here.
  if (current.frame_pool->failed()) {
    return GST_FLOW_ERROR;
  }
  const bool pooled = FrameStore::is_pooled(frame.get());
  bool first_bypass = false;
  current.shared_stats->update([&](PoolStats& stats) {
    ++(pooled ? stats.pooled_frames : stats.bypassed_frames);
    first_bypass = !pooled && stats.bypassed_frames == 1;
  });
  if (first_bypass) {
    report_bypass();
  }
  current.for_each_pool(
      [&](FramePool& frame_pool) { frame_pool.on_frame(element_, FramePool::Clock::now() - pushed_at_); });
  const GstFlowReturn flow = early_return_.push(source_, std::move(frame));
  if (current.frame_pool->closed()) {
    early_return_.forget();
  }
  pushed_at_ = FramePool::Clock::now();
  return flow;
}

void PoolElement::report_bypass() const {
  const std::vector<LinkedStage> upstream = upstream_of(sink_);
  const bool behind_tee = std::ranges::any_of(
      upstream, [](const LinkedStage& stage) { return factory_of(stage.element.get()) == "tee"; });
  const auto caps = adopt(gst_pad_get_current_caps(sink_));
  std::string why = caps ? explain_memory(caps.get(), upstream) : "";
  if (why.empty() && behind_tee) {
    why = "A tee passes no pool upstream: put adaptivepool before it.";
  }
  post_warning(element_, "pool_bypassed",
               fmt::format("Frames from {} do not come from the pool, so the budget does not cover them.{}{}",
                           upstream.empty() ? "upstream" : name_of(upstream.back().element.get()),
                           why.empty() ? "" : " ", why));
}

void PoolElement::on_event(GstEvent* event) {
  early_return_.forget();
  const PoolRun current = run();
  if (!current.frame_pool) {
    return;
  }
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_START) {
    current.for_each_pool(std::mem_fn(&FramePool::start_flush));
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) {
    current.for_each_pool(std::mem_fn(&FramePool::stop_flush));
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
    gst_element_post_message(element_,
                             gst_message_new_element(GST_OBJECT(element_), stats().to_structure().release()));
    current.for_each_pool(std::mem_fn(&FramePool::release_floor));
  }
}

}  // namespace tidepool::gst
