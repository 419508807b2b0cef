#pragma once

#include <memory>
#include <utility>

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

/// A CUDA stream that does not synchronise with its context's default stream.
class Stream {
 public:
  [[nodiscard]] static Result<Stream> create(const Context& context);

  [[nodiscard]] CUstream handle() const { return handle_.get(); }
  /// Blocks until all that is queued has run.
  [[nodiscard]] Result<> synchronize() const;

 private:
  struct DestroyInContext {
    Context context;
    void operator()(CUstream stream) const;
  };

  Stream(CUstream handle, Context context) : handle_(handle, DestroyInContext{std::move(context)}) {}

  std::unique_ptr<CUstream_st, DestroyInContext> handle_;
};

/// Blocks until any stream has finished its work. Null means the context's default stream.
[[nodiscard]] Result<> synchronize(CUcontext context, CUstream stream);

}  // namespace tidepool::cuda
