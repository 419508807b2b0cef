#pragma once

#include <memory>
#include <optional>
#include <string>

#include <gst/gst.h>
#include <tidepool/pool/budget.h>

namespace tidepool::gst {

class SharedBudget;

/// An element's place in the budget that it shares: the one of that name, or else its pipeline's. The limit
/// is the smallest size that any member gives, and automatic while none gives one. Thread-safe.
class Membership {
 public:
  /// Only a named budget can fail to open.
  [[nodiscard]] static Result<std::shared_ptr<Membership>> join(GstElement* element, const std::string& name,
                                                                std::optional<Bytes> size);
  Membership(std::shared_ptr<SharedBudget> shared, std::optional<Bytes> size);
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;
  ~Membership();

  void set_size(std::optional<Bytes> size);

  [[nodiscard]] Budget budget() const;
  /// The application supplied the budget, so its limits hold and members' sizes do not.
  [[nodiscard]] bool is_supplied() const;

 private:
  const std::shared_ptr<SharedBudget> shared_;
};

}  // namespace tidepool::gst
