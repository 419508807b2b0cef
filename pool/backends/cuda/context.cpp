#include "pool/backends/cuda/context.h"

#include <fmt/format.h>

namespace tidepool::cuda {

Result<CUdevice> device_at(int ordinal) {
  return driver().and_then([&](const Driver* cu) -> Result<CUdevice> {
    int count = 0;
    if (auto counted = cu->device_count(&count); !counted) {
      return fail(counted.error());
    }
    if (ordinal < 0 || ordinal >= count) {
      return fail(
          errc::device_unavailable,
          fmt::format("there is no NVIDIA GPU {}: the driver shows {} to this process", ordinal, count));
    }
    CUdevice device = 0;
    return cu->device_get(&device, ordinal).map([&] { return device; });
  });
}

Result<Context> Context::primary(int ordinal) {
  return device_at(ordinal).and_then([](CUdevice device) {
    const Driver* cu = *driver();
    CUcontext handle = nullptr;
    return cu->primary_retain(&handle, device).map([&] {
      return borrow(handle, {handle, [cu, device](CUcontext) { cu->primary_release.function(device); }});
    });
  });
}

Result<Context> create_context(int ordinal, unsigned flags) {
  return device_at(ordinal).and_then([&](CUdevice device) {
    const Driver* cu = *driver();
    CUcontext handle = nullptr;
    return cu->context_create(&handle, flags, device).map([&] {
      CUcontext popped = nullptr;
      cu->context_pop.function(&popped);  // cuCtxCreate leaves the new context current.
      return Context::borrow(handle, {handle, cu->context_destroy.function});
    });
  });
}

Result<CurrentContext> CurrentContext::push(CUcontext context) {
  return cuda::driver().and_then(
      [&](const Driver* cu) { return cu->context_push(context).map([&] { return CurrentContext{cu}; }); });
}

void CurrentContext::PopContext::operator()(const Driver* cu) const {
  CUcontext popped = nullptr;
  cu->context_pop.function(&popped);
}

Result<CUdevice> device_of(CUcontext context) {
  CUdevice device = 0;
  return in_context(context, [&](const Driver& cu) { return cu.context_device(&device); }).map([&] {
    return device;
  });
}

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
