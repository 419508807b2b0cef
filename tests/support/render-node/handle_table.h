#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "tests/support/render-node/gem.h"

namespace render_node {

/// The objects that one DRM client holds. Handles are never zero and never reused. Not synchronised.
class HandleTable {
 public:
  uint32_t add(std::shared_ptr<GemObject> object) {
    objects_.emplace(++last_handle_, std::move(object));
    return last_handle_;
  }

  /// Like `add`, but an object that is already here keeps its handle, as the driver expects of an import.
  uint32_t find_or_add(const std::shared_ptr<GemObject>& object) {
    for (const auto& [handle, held] : objects_) {
      if (held == object) {
        return handle;
      }
    }
    return add(object);
  }

  /// Null if there is no such handle.
  std::shared_ptr<GemObject> find(uint32_t handle) const {
    const auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second;
  }

  /// False if there is no such handle.
  bool remove(uint32_t handle) { return objects_.erase(handle) != 0; }

  const std::map<uint32_t, std::shared_ptr<GemObject>>& objects() const { return objects_; }

 private:
  std::map<uint32_t, std::shared_ptr<GemObject>> objects_;
  uint32_t last_handle_ = 0;
};

}  // namespace render_node
