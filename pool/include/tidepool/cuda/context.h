#pragma once

#include <memory>
#include <utility>

#include <tidepool/pool/error.h>

/// What the driver's `CUcontext` points to.
struct CUctx_st;

namespace tidepool::cuda {

/// A CUDA context. Copies refer to the same one, and whatever is made in it holds a copy. Thread-safe.
class Context {
 public:
  /// The context that the CUDA runtime also uses on that GPU. This loads the driver, and fails with
  /// `device_unavailable` where there is none. A context takes about half a gigabyte of the GPU, so `borrow`
  /// one if the process has any.
  [[nodiscard]] static Result<Context> primary(int ordinal = 0);

  /// Someone else's context. `owner` should keep it alive. Without one, the context must exist during each
  /// call that is given it or allocates in it; pinned memory may still outlive it, and is then pageable.
  [[nodiscard]] static Context borrow(CUctx_st* handle, std::shared_ptr<void> owner = {}) {
    return Context{handle, std::move(owner)};
  }

  [[nodiscard]] CUctx_st* handle() const { return handle_; }
  /// Whether the context lasts for as long as this does.
  [[nodiscard]] bool is_kept_alive() const { return owner_.use_count() > 0; }

 private:
  Context(CUctx_st* handle, std::shared_ptr<void> owner) : handle_(handle), owner_(std::move(owner)) {}

  CUctx_st* handle_;
  std::shared_ptr<void> owner_;
};

}  // namespace tidepool::cuda
