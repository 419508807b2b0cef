#include "gst-plugin/pool/shared_budget.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>

#include <tidepool/gst/context.h>

#include "gst-plugin/support/handles.h"

namespace tidepool::gst {

struct SharedBudget {
  explicit SharedBudget(Budget shared, bool by_application = false)
      : budget(std::move(shared)), supplied(by_application) {}

  Budget budget;
  const bool supplied;
  /// Guards `sizes`, and is held while the limits that follow from them are set.
  std::mutex mutex;
  std::map<const BudgetMembership*, Bytes> sizes;
};

namespace {

using Handle = std::shared_ptr<SharedBudget>;

GType handle_type() {
  static const GType type = g_boxed_type_register_static(
      "TidepoolBudget",
      [](gpointer handle) -> gpointer { return new (std::nothrow) Handle{*static_cast<Handle*>(handle)}; },
      [](gpointer handle) { delete static_cast<Handle*>(handle); });
  return type;
}

Owned<GstContext> make_context(const Handle& shared) {
  auto context = adopt(gst_context_new(budget_context_type, shared->supplied ? TRUE : FALSE));
  gst_structure_set(gst_context_writable_structure(context.get()), "budget", handle_type(), &shared, nullptr);
  return context;
}

Handle from_context(GstElement* element) {
  const auto context = adopt(gst_element_get_context(element, budget_context_type));
  const GValue* value =
      context ? gst_structure_get_value(gst_context_get_structure(context.get()), "budget") : nullptr;
  const auto* handle = value != nullptr && G_VALUE_HOLDS(value, handle_type())
                           ? static_cast<Handle*>(g_value_get_boxed(value))
                           : nullptr;
  return handle == nullptr ? nullptr : *handle;
}

Handle of_pipeline(GstElement* element) {
  // The lock keeps elements that start on different threads from each creating a budget. It is recursive
  // because the application's handler for the messages below may itself start an element.
  static std::recursive_mutex mutex;
  const std::scoped_lock lock{mutex};
  if (!from_context(element)) {
    gst_element_post_message(element, gst_message_new_need_context(GST_OBJECT(element), budget_context_type));
  }
  Handle shared = from_context(element);
  if (!shared) {
    shared = std::make_shared<SharedBudget>(Budget{Limits{}});
    auto context = make_context(shared);
    gst_element_set_context(element, context.get());
    gst_element_post_message(element, gst_message_new_have_context(GST_OBJECT(element), context.release()));
  }
  return shared;
}

}  // namespace

Result<std::shared_ptr<BudgetMembership>> BudgetMembership::join(GstElement* element, const std::string& name,
                                                                 std::optional<Bytes> size) {
  if (name.empty()) {
    return std::make_shared<BudgetMembership>(of_pipeline(element), size);
  }
  return Budget::open(name, {size, size}).map([&](Budget named) {
    return std::make_shared<BudgetMembership>(std::make_shared<SharedBudget>(std::move(named)), size);
  });
}

BudgetMembership::BudgetMembership(std::shared_ptr<SharedBudget> shared, std::optional<Bytes> size)
    : shared_(std::move(shared)) {
  set_size(size);
}

BudgetMembership::~BudgetMembership() { set_size(std::nullopt); }

void BudgetMembership::set_size(std::optional<Bytes> size) {
  const std::scoped_lock lock{shared_->mutex};
  auto& sizes = shared_->sizes;
  sizes.erase(this);
  if (size) {
    sizes[this] = *size;
  }
  if (!shared_->supplied) {
    const auto smallest =
        sizes.empty() ? std::nullopt : std::optional{std::ranges::min(std::views::values(sizes))};
    shared_->budget.state_limits({smallest, smallest});
  }
}

Budget BudgetMembership::budget() const { return shared_->budget; }

bool BudgetMembership::is_supplied() const { return shared_->supplied; }

void set_budget(GstElement* pipeline, Budget budget) {
  gst_element_set_context(
      pipeline,
      make_context(std::make_shared<SharedBudget>(std::move(budget), /*by_application=*/true)).get());
}

}  // namespace tidepool::gst
