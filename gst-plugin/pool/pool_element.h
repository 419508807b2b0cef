#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "gst-plugin/pool/early_return.h"
#include "gst-plugin/pool/offer.h"
#include "gst-plugin/pool/shared_budget.h"
#include "gst-plugin/pool/stats.h"
#include "gst-plugin/pool/supplier.h"

namespace tidepool::gst {

/// The C++ side of `adaptivepool`. Thread-safe; `mutex_` is never held across a call to anything else.
class PoolElement {
 public:
  struct Settings {
    std::string budget = "auto";
    std::string budget_name;
    std::chrono::seconds wait_timeout{60};
    Overrides overrides;
  };

  PoolElement(GstElement* element, GstPad* sink, GstPad* source)
      : element_(element), sink_(sink), source_(source) {}

  [[nodiscard]] Settings settings() const;
  template <class Change>
  void change_settings(const Change& change) {
    const std::scoped_lock lock{mutex_};
    change(settings_);
  }
  /// Takes effect at once while the element runs; a text that is no size is then refused with a warning.
  void set_budget(const std::string& text);
  /// Of the current run, or of the last one.
  [[nodiscard]] Stats stats() const;

  /// Joins the budget. False, with an error posted, when the settings are bad.
  [[nodiscard]] bool start();
  void stop();

  [[nodiscard]] bool offer(GstQuery* allocation);
  [[nodiscard]] GstFlowReturn pass(Owned<GstBuffer> frame);
  /// Sees an event on its way downstream.
  void notice(GstEvent* event);

 private:
  struct Run {
    std::shared_ptr<Tally> tally = std::make_shared<Tally>();
    /// Both are null while the element is stopped.
    std::shared_ptr<Membership> membership;
    std::shared_ptr<Supplier> supplier;
    /// Where several producers feed the element, each pool has a supplier to itself, for as long as it lives.
    std::vector<std::weak_ptr<Supplier>> others;

    template <class Action>
    void for_each_supplier(const Action& action) const {
      action(*supplier);
      for (const auto& other : others) {
        if (const auto alive = other.lock()) {
          action(*alive);
        }
      }
    }
  };

  [[nodiscard]] Run run() const;
  void report_bypass() const;
  void report_override(const std::string& budget) const;

  GstElement* const element_;
  GstPad* const sink_;
  GstPad* const source_;
  mutable std::mutex mutex_;
  Settings settings_;
  Run run_;
  /// Keeps a change of the budget from being overtaken by an earlier one, or missed by a start.
  std::recursive_mutex resizing_;
  EarlyReturn early_return_;
  /// Belongs to the streaming thread.
  Supplier::Clock::time_point pushed_at_;
};

}  // namespace tidepool::gst
