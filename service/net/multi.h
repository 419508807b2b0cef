#pragma once

#include <memory>

#include <tidepool/pool/error.h>

namespace tidepool::net {

/// A multi handle of libcurl, which drives transfers and keeps their connections.
class Multi {
 public:
  /// The first call sets libcurl up. Fails with `internal`.
  [[nodiscard]] static Result<Multi> create();

  /// A `CURLM*`.
  [[nodiscard]] void* get() const { return handle_.get(); }

 private:
  struct Free {
    void operator()(void* handle) const;
  };

  Multi() = default;

  std::unique_ptr<void, Free> handle_;
};

}  // namespace tidepool::net
