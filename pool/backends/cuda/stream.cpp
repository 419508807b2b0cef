#include "pool/backends/cuda/stream.h"

namespace tidepool::cuda {

Result<Stream> Stream::create(const Context& context) {
  return in_context(context, [&](const Driver& cu) {
    CUstream handle = nullptr;
    return cu.stream_create(&handle, CU_STREAM_NON_BLOCKING).map([&] { return Stream{handle, context}; });
  });
}

Result<> Stream::synchronize() const {
  return cuda::synchronize(handle_.get_deleter().context.handle(), handle());
}

void Stream::DestroyInContext::operator()(CUstream stream) const {
  (void)in_context(context, [&](const Driver& cu) { return cu.stream_destroy(stream); });
}

Result<> synchronize(CUcontext context, CUstream stream) {
  return in_context(context, [&](const Driver& cu) { return cu.stream_synchronize(stream); });
}

}  // namespace tidepool::cuda
