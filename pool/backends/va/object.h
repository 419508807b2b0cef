#pragma once

#include <utility>

#include <va/va.h>

namespace tidepool::va {

/// Owns a libva object by its ID, and destroys it with `release`.
template <VAStatus (*release)(VADisplay, VAGenericID)>
class Object {
 public:
  Object(VADisplay display, VAGenericID id) : display_(display), id_(id) {}
  Object(Object&& other) noexcept : display_(other.display_), id_(std::exchange(other.id_, VA_INVALID_ID)) {}
  ~Object() {
    if (id_ != VA_INVALID_ID) {
      release(display_, id_);
    }
  }

  [[nodiscard]] VAGenericID id() const { return id_; }

 private:
  VADisplay display_;
  VAGenericID id_;
};

}  // namespace tidepool::va
