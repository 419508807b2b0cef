#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "gst-plugin/pool/budgeted_pool.h"
#include "gst-plugin/pool/early_return.h"
#include "gst-plugin/pool/frame_pool.h"
#include "gst-plugin/pool/reporter.h"
#include "gst-plugin/pool/shared_budget.h"

namespace tidepool::gst {

struct PoolSettings {
  std::string budget = "auto";
  std::string budget_name;
  std::chrono::seconds wait_timeout{60};
  FrameCountOverrides overrides;
};

/// Implements `adaptivepool`. Thread-safe; `mutex_` guards `run_`, and is never held while calling other
/// objects.
class PoolElement {
 public:
  PoolElement(GstElement* element, GstPad* sink, GstPad* source)
      : element_(element), sink_(sink), source_(source) {}

  /// Change `budget` only through `set_budget`.
  Synchronised<PoolSettings> settings;

  /// If the element is running, the budget changes at once, and an invalid size is rejected with a warning.
  void set_budget(const std::string& text);
  /// The statistics of the current run, or of the last one.
  [[nodiscard]] PoolStats stats() const;

  /// Joins the budget. Posts an error and returns false if the settings are invalid.
  [[nodiscard]] bool start();
  void stop();

  [[nodiscard]] bool answer_allocation_query(GstQuery* allocation);
  [[nodiscard]] GstFlowReturn chain(Owned<GstBuffer> frame);
  /// Call it for each downstream event, before forwarding that.
  void on_event(GstEvent* event);

 private:
  /// The state that lasts from one `start` to the next.
  struct PoolRun {
    std::shared_ptr<SharedStats> shared_stats = std::make_shared<SharedStats>();
    /// `membership` and `frame_pool` are null while the element is stopped.
    std::shared_ptr<BudgetMembership> membership;
    std::shared_ptr<FramePool> frame_pool;
    /// If several producers feed the element, each buffer pool owns a separate frame pool.
    std::vector<std::weak_ptr<FramePool>> other_pools;

    template <class Action>
    void for_each_pool(const Action& action) const {
      action(*frame_pool);
      for (const auto& other : other_pools) {
        if (const auto alive = other.lock()) {
          action(*alive);
        }
      }
    }
  };

  [[nodiscard]] PoolRun run() const;
  void report_bypass() const;
  void report_override(const std::string& budget) const;

  GstElement* const element_;
  GstPad* const sink_;
  GstPad* const source_;
  mutable std::mutex mutex_;
  PoolRun run_;
  /// Serialises `set_budget` and `start`, so that a new budget is neither overwritten by an older one nor
  /// missed by a start.
  std::recursive_mutex resize_mutex_;
  EarlyReturn early_return_;
  /// Used only on the streaming thread.
  FramePool::Clock::time_point pushed_at_;
};

}  // namespace tidepool::gst
