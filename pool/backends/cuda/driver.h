#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <tidepool/cuda/context.h>
#include <tidepool/pool/error.h>

#include "pool/backends/cuda/api.h"

namespace tidepool::cuda {

/// One of NVIDIA's shared libraries. It is never unloaded, since the driver leaves threads running.
class DriverLibrary {
 public:
  /// Searches the dynamic loader's path, then the folders where container platforms mount the driver. Fails
  /// with `device_unavailable`.
  [[nodiscard]] static Result<DriverLibrary> open(const std::string& name);
  /// Whether anything in this process has loaded it.
  [[nodiscard]] static bool is_loaded(const std::string& name);

  /// Looks up each call's `name` and stores the symbol in its `function`. Fails with `device_unavailable` at
  /// the first symbol that is missing.
  template <class... Calls>
  [[nodiscard]] Result<> bind(Calls&... calls) const {
    Result<> bound;
    const auto bind_one = [&](auto& call) {
      bound = find(call.name).map(
          [&](void* symbol) { call.function = reinterpret_cast<decltype(call.function)>(symbol); });
      return bound.has_value();
    };
    return (bind_one(calls) && ...) ? Result<>{} : bound;
  }

 private:
  DriverLibrary(std::string name, void* handle) : name_(std::move(name)), handle_(handle) {}
  [[nodiscard]] Result<void*> find(const char* symbol) const;

  std::string name_;
  void* handle_;
};

inline constexpr const char* driver_library = "libcuda.so.1";

/// Translates a status into `out_of_memory`, `device_unavailable`, `gpu_hang` or else `gpu_failed`, with a
/// message that names `call`.
[[nodiscard]] Result<> check(CUresult code, std::string_view call);

/// An entry point that returns a `CUresult`, to be set by `DriverLibrary::bind`. Calling the object
/// translates the status; calling `function` returns it raw.
template <class Signature>
struct DriverCall;

template <class... Arguments>
struct DriverCall<CUresult(Arguments...)> {
  const char* name;
  CUresult (*function)(Arguments...) = nullptr;

  [[nodiscard]] Result<> operator()(Arguments... arguments) const {
    return check(function(arguments...), name);
  }
};

struct Driver {
  DriverCall<tcuInit> init{"cuInit"};
  DriverCall<tcuGetErrorName> error_name{"cuGetErrorName"};
  DriverCall<tcuGetErrorString> error_string{"cuGetErrorString"};

  DriverCall<tcuDeviceGetCount> device_count{"cuDeviceGetCount"};
  DriverCall<tcuDeviceGet> device_get{"cuDeviceGet"};
  DriverCall<tcuDeviceGetName> device_name{"cuDeviceGetName"};
  DriverCall<tcuDeviceGetUuid> device_uuid{"cuDeviceGetUuid"};
  DriverCall<tcuDeviceGetAttribute> device_attribute{"cuDeviceGetAttribute"};
  DriverCall<CUresult(std::size_t*, CUdevice)> device_total_memory{"cuDeviceTotalMem_v2"};
  DriverCall<CUresult(int*, CUdevice, CUdevice)> device_can_access_peer{"cuDeviceCanAccessPeer"};

  DriverCall<tcuDevicePrimaryCtxRetain> primary_retain{"cuDevicePrimaryCtxRetain"};
  DriverCall<tcuDevicePrimaryCtxRelease> primary_release{"cuDevicePrimaryCtxRelease_v2"};
  DriverCall<tcuCtxCreate_v2> context_create{"cuCtxCreate_v2"};
  DriverCall<tcuCtxDestroy_v2> context_destroy{"cuCtxDestroy_v2"};
  DriverCall<tcuCtxPushCurrent_v2> context_push{"cuCtxPushCurrent_v2"};
  DriverCall<tcuCtxPopCurrent_v2> context_pop{"cuCtxPopCurrent_v2"};
  DriverCall<tcuCtxGetDevice> context_device{"cuCtxGetDevice"};
  DriverCall<tcuCtxSetLimit> context_set_limit{"cuCtxSetLimit"};
  DriverCall<CUresult(CUcontext, unsigned)> context_enable_peer{"cuCtxEnablePeerAccess"};

  DriverCall<tcuStreamCreate> stream_create{"cuStreamCreate"};
  DriverCall<tcuStreamDestroy_v2> stream_destroy{"cuStreamDestroy_v2"};
  DriverCall<tcuStreamSynchronize> stream_synchronize{"cuStreamSynchronize"};

  DriverCall<tcuMemAlloc_v2> memory_allocate{"cuMemAlloc_v2"};
  DriverCall<tcuMemFree_v2> memory_free{"cuMemFree_v2"};
  DriverCall<CUresult(std::size_t*, std::size_t*)> memory_info{"cuMemGetInfo_v2"};
  DriverCall<CUresult(CUdeviceptr*, std::size_t*, CUdeviceptr)> memory_range{"cuMemGetAddressRange_v2"};
  DriverCall<CUresult(void*, std::size_t, unsigned)> host_register{"cuMemHostRegister_v2"};
  DriverCall<CUresult(void*)> host_unregister{"cuMemHostUnregister"};
  DriverCall<CUresult(void*, int, CUdeviceptr)> pointer_attribute{"cuPointerGetAttribute"};

  DriverCall<tcuMemcpy2DAsync_v2> copy_2d{"cuMemcpy2DAsync_v2"};
  DriverCall<CUresult(const PeerCopy*, CUstream)> copy_peer{"cuMemcpy3DPeerAsync"};
};

/// Loads and initialises the driver on the first call, and caches the result. Fails with
/// `device_unavailable`. Thread-safe.
[[nodiscard]] Result<const Driver*> driver();

}  // namespace tidepool::cuda
