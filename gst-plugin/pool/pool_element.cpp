#include "gst-plugin/pool/pool_element.h"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "gst-plugin/pool/memory/choice.h"
#include "gst-plugin/support/introspect.h"
#include "gst-plugin/support/messages.h"
#include "gst-plugin/support/topology.h"

namespace tidepool::gst {
namespace {

/// Empty for `auto`.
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

PoolElement::Settings PoolElement::settings() const {
  const std::scoped_lock lock{mutex_};
  return settings_;
}

PoolElement::Run PoolElement::run() const {
  const std::scoped_lock lock{mutex_};
  return run_;
}

Stats PoolElement::stats() const {
  const Run current = run();
  Stats stats = current.tally->read();
  if (current.membership && !stats.domain.empty()) {
    stats.budget_bytes = current.membership->budget().limits().of(Domain::gpu(stats.domain, false));
  }
  return stats;
}

bool PoolElement::start() {
  const std::scoped_lock turn{resizing_};
  const Settings chosen = settings();
  const auto size = size_from(chosen.budget);
  auto membership = size.and_then([&](const std::optional<Bytes>& bytes) {
    return Membership::join(element_, chosen.budget_name, bytes);
  });
  if (!membership) {
    post_error(element_, membership.error());
    return false;
  }
  Run fresh;
  fresh.membership = std::move(*membership);
  fresh.supplier =
      std::make_shared<Supplier>(element_, fresh.membership->budget(), chosen.wait_timeout, fresh.tally);
  if (*size && fresh.membership->is_supplied()) {
    report_override(chosen.budget);
  }
  const std::scoped_lock lock{mutex_};
  std::swap(run_, fresh);
  return true;
}

void PoolElement::set_budget(const std::string& text) {
  const std::scoped_lock turn{resizing_};
  const auto membership = run().membership;
  const auto size = size_from(text);
  if (membership && !size) {
    post_warning(element_, size.error());
    return;
  }
  change_settings([&](Settings& settings) { settings.budget = text; });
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
  const Run ending = run();
  if (ending.supplier) {
    ending.for_each_supplier(std::mem_fn(&Supplier::close));
  }
  early_return_.forget();
  const std::scoped_lock lock{mutex_};
  run_ = {ending.tally, nullptr, nullptr};
}

bool PoolElement::offer(GstQuery* allocation) {
  early_return_.forget();
  const Run current = run();
  auto supplier = current.supplier;
  if (supplier && has_several_producers(sink_)) {
    supplier = std::make_shared<Supplier>(element_, current.membership->budget(), settings().wait_timeout,
                                          current.tally);
    const std::scoped_lock lock{mutex_};
    if (!run_.supplier || current.supplier->closed()) {
      return false;
    }
    std::erase_if(run_.others, std::mem_fn(&std::weak_ptr<Supplier>::expired));
    run_.others.push_back(supplier);
  }
  return supplier && offer_pool(sink_, source_, allocation, std::move(supplier), settings().overrides);
}

GstFlowReturn PoolElement::pass(Owned<GstBuffer> frame) {
  const Run current = run();
  if (!current.supplier) {
    return GST_FLOW_FLUSHING;
  }
  // Some decoders carry on with memory of their own when the pool fails.
  if (current.supplier->failed()) {
    return GST_FLOW_ERROR;
  }
  const bool pooled = FrameStore::is_pooled(frame.get());
  bool first_bypass = false;
  current.tally->update([&](Stats& stats) {
    ++(pooled ? stats.pooled_frames : stats.bypassed_frames);
    first_bypass = !pooled && stats.bypassed_frames == 1;
  });
  if (first_bypass) {
    report_bypass();
  }
  current.for_each_supplier(
      [&](Supplier& supplier) { supplier.frame_arrives(element_, Supplier::Clock::now() - pushed_at_); });
  const GstFlowReturn flow = early_return_.push(source_, std::move(frame));
  if (current.supplier->closed()) {
    early_return_.forget();
  }
  pushed_at_ = Supplier::Clock::now();
  return flow;
}

void PoolElement::report_bypass() const {
  const std::vector<Stage> upstream = upstream_of(sink_);
  const bool behind_tee = std::ranges::any_of(
      upstream, [](const Stage& stage) { return factory_of(stage.element.get()) == "tee"; });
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

void PoolElement::notice(GstEvent* event) {
  early_return_.forget();
  const Run current = run();
  if (!current.supplier) {
    return;
  }
  if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_START) {
    current.for_each_supplier(std::mem_fn(&Supplier::start_flush));
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP) {
    current.for_each_supplier(std::mem_fn(&Supplier::stop_flush));
  } else if (GST_EVENT_TYPE(event) == GST_EVENT_EOS) {
    gst_element_post_message(element_,
                             gst_message_new_element(GST_OBJECT(element_), stats().to_structure().release()));
    current.for_each_supplier(std::mem_fn(&Supplier::rest));
  }
}

}  // namespace tidepool::gst
