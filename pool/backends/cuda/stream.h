#pragma once

#include <memory>
#include <utility>

#include "pool/backends/cuda/context.h"

namespace tidepool::cuda {

/// A queue of work that does not wait for its context's default stream.
class Stream {
 public:
  [[nodiscard]] static Result<Stream> create(const Context& context);

  [[nodiscard]] CUstream handle() const { return handle_.get(); }
  /// Blocks until all that is queued has run.
  [[nodiscard]] Result<> synchronize() const;

 private:
  struct Destroy {
    Context context;
    void operator()(CUstream stream) const;
  };

  Stream(CUstream handle, Context context) : handle_(handle, Destroy{std::move(context)}) {}

  std::unique_ptr<CUstream_st, Destroy> handle_;
};

/// The same for anyone's stream; null is the context's default one.
[[nodiscard]] Result<> synchronize(CUcontext context, CUstream stream);

}  // namespace tidepool::cuda
