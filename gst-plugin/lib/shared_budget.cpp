#include "gst-plugin/lib/shared_budget.h"

#include <map>
#include <mutex>
#include <set>

#include <tidepool/gst/context.h>

#include "gst-plugin/lib/handles.h"

namespace tidepool::gst {

class SharedBudget {
 public:
  SharedBudget() : automatic_(Limits::automatic()), budget_(*automatic_) {}
  explicit SharedBudget(Budget supplied) : budget_(std::move(supplied)) {}

  [[nodiscard]] Budget budget() const { return budget_; }
  [[nodiscard]] bool is_supplied() const { return !automatic_; }

  void add(Bytes size) {
    const std::scoped_lock lock{mutex_};
    sizes_.insert(size);
    apply_locked();
  }

  void remove(Bytes size) {
    const std::scoped_lock lock{mutex_};
    sizes_.erase(sizes_.find(size));
    apply_locked();
  }

 private:
  void apply_locked() {
    if (automatic_) {
      budget_.set_limits(sizes_.empty() ? *automatic_ : Limits{*sizes_.begin(), *sizes_.begin()});
    }
  }

  const std::optional<Limits> automatic_;
  Budget budget_;
  std::mutex mutex_;
  std::multiset<Bytes> sizes_;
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
  auto context = adopt(gst_context_new(budget_context_type, shared->is_supplied() ? TRUE : FALSE));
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
  // Elements that start on different threads must not each make a budget. An application's handler for the
  // messages below may itself start an element, hence the recursion.
  static std::recursive_mutex mutex;
  const std::scoped_lock lock{mutex};
  if (!from_context(element)) {
    gst_element_post_message(element, gst_message_new_need_context(GST_OBJECT(element), budget_context_type));
  }
  Handle shared = from_context(element);
  if (!shared) {
    shared = std::make_shared<SharedBudget>();
    auto context = make_context(shared);
    gst_element_set_context(element, context.get());
    gst_element_post_message(element, gst_message_new_have_context(GST_OBJECT(element), context.release()));
  }
  return shared;
}

Handle of_name(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<SharedBudget>> named;
  const std::scoped_lock lock{mutex};
  std::erase_if(named, [](const auto& entry) { return entry.second.expired(); });
  Handle shared = named[name].lock();
  if (!shared) {
    named[name] = shared = std::make_shared<SharedBudget>();
  }
  return shared;
}

}  // namespace

Membership::Membership(GstElement* element, const std::string& name, std::optional<Bytes> size)
    : shared_(name.empty() ? of_pipeline(element) : of_name(name)), size_(size) {
  if (size_) {
    shared_->add(*size_);
  }
}

Membership::~Membership() {
  if (size_) {
    shared_->remove(*size_);
  }
}

Budget Membership::budget() const { return shared_->budget(); }

bool Membership::is_supplied() const { return shared_->is_supplied(); }

void set_budget(GstElement* pipeline, Budget budget) {
  gst_element_set_context(pipeline, make_context(std::make_shared<SharedBudget>(std::move(budget))).get());
}

}  // namespace tidepool::gst
