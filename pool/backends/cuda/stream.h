#pragma once

#include <memory>
#include <utility>

#include "pool/backends/cuda/context.h"

namespace tidepool::cuda {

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
