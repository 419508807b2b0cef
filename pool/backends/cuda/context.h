#pragma once

#include <memory>

#include "pool/backends/cuda/driver.h"

namespace tidepool::cuda {

/// The driver's handle of a GPU. Fails with `device_unavailable`.
[[nodiscard]] Result<CUdevice> device_at(int ordinal);

/// Creates a context other than the GPU's primary one. `flags` are those of `cuCtxCreate`.
[[nodiscard]] Result<Context> create_context(int ordinal, unsigned flags = CU_CTX_SCHED_BLOCKING_SYNC);

/// Makes a context current on this thread for the lifetime of this object.
class CurrentContext {
 public:
  [[nodiscard]] static Result<CurrentContext> push(CUcontext context);
  [[nodiscard]] static Result<CurrentContext> push(const Context& context) { return push(context.handle()); }

  [[nodiscard]] const Driver& driver() const { return *driver_; }

 private:
  struct PopContext {
    void operator()(const Driver* cu) const;
  };

  explicit CurrentContext(const Driver* cu) : driver_(cu) {}

  std::unique_ptr<const Driver, PopContext> driver_;
};

/// Calls `work(const Driver&)`, which returns a `Result`, with the context current.
template <class Work>
[[nodiscard]] auto in_context(CUcontext context, const Work& work) {
  return CurrentContext::push(context).and_then(
      [&](const CurrentContext& current) { return work(current.driver()); });
}

template <class Work>
[[nodiscard]] auto in_context(const Context& context, const Work& work) {
  return in_context(context.handle(), work);
}

/// The GPU that a context is on.
[[nodiscard]] Result<CUdevice> device_of(CUcontext context);

}  // namespace tidepool::cuda
