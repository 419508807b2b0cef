#pragma once

#include <memory>
#include <utility>

#include <tidepool/pool/error.h>

/// What the driver's `CUcontext` points to.
struct CUctx_st;

namespace tidepool::cuda {

/// A CUDA context. Copies refer to the same context, and each object made in it keeps a copy. Thread-safe.
class Context {
 public:
  /// Returns the GPU's primary context, which the CUDA runtime also uses. This loads the driver, and fails
  /// with `device_unavailable` if there is none. A context takes about half a gigabyte of GPU memory, so use
  /// `borrow` if the process already has one.
  [[nodiscard]] static Result<Context> primary(int ordinal = 0);

  /// Wraps an existing context, which `owner` should keep alive. Without an owner, the context must exist
  /// during each call that uses it or allocates in it. Pinned memory may outlive it, and becomes pageable.
  [[nodiscard]] static Context borrow(CUctx_st* handle, std::shared_ptr<void> owner = {}) {
    return Context{handle, std::move(owner)};
  }

  [[nodiscard]] CUctx_st* handle() const { return handle_; }
  /// Whether this object keeps the context alive.
  [[nodiscard]] bool is_kept_alive() const { return owner_.use_count() > 0; }

 private:
  Context(CUctx_st* handle, std::shared_ptr<void> owner) : handle_(handle), owner_(std::move(owner)) {}

  CUctx_st* handle_;
  std::shared_ptr<void> owner_;
};

}  // namespace tidepool::cuda
