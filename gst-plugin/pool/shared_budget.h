#pragma once

#include <memory>
#include <optional>
#include <string>

#include <gst/gst.h>
#include <tidepool/pool/budget.h>

namespace tidepool::gst {

struct SharedBudget;

/// An element's membership of a shared budget: the named one, or else its pipeline's. The limit is the
/// smallest size that any member sets, or automatic if none sets one. Thread-safe.
class BudgetMembership {
 public:
  /// Joins the budget called `name`, or the pipeline's if that is empty. Only a named budget can fail to
  /// open.
  [[nodiscard]] static Result<std::shared_ptr<BudgetMembership>> join(GstElement* element,
                                                                      const std::string& name,
                                                                      std::optional<Bytes> size);
  BudgetMembership(std::shared_ptr<SharedBudget> shared, std::optional<Bytes> size);
  BudgetMembership(const BudgetMembership&) = delete;
  BudgetMembership& operator=(const BudgetMembership&) = delete;
  ~BudgetMembership();

  void set_size(std::optional<Bytes> size);

  [[nodiscard]] Budget budget() const;
  /// Whether the application supplied the budget. If so, its limits apply and the members' sizes are ignored.
  [[nodiscard]] bool is_supplied() const;

 private:
  const std::shared_ptr<SharedBudget> shared_;
};

}  // namespace tidepool::gst
