#pragma once

#include <string_view>

#include <tidepool/cuda/context.h>

#include "pool/backends/cuda/api.h"

namespace tidepool::cuda {

inline constexpr const char* driver_library = "libcuda.so.1";

/// Translates the status of a call, which the message names: `out_of_memory`, `device_unavailable`,
/// `gpu_hang`, or else `gpu_failed`.
[[nodiscard]] Result<> check(CUresult code, std::string_view call);

/// A function of the driver or of a library that shares its statuses, for `Library::bind`. Calling it
/// translates the status; `function` gives it raw.
template <class Signature>
struct Call;

template <class... Arguments>
struct Call<CUresult(Arguments...)> {
  const char* name;
  CUresult (*function)(Arguments...) = nullptr;

  [[nodiscard]] Result<> operator()(Arguments... arguments) const {
    return check(function(arguments...), name);
  }
};

struct Driver {
  Call<tcuInit> init{"cuInit"};
  Call<tcuGetErrorName> error_name{"cuGetErrorName"};
  Call<tcuGetErrorString> error_string{"cuGetErrorString"};

  Call<tcuDeviceGetCount> device_count{"cuDeviceGetCount"};
  Call<tcuDeviceGet> device_get{"cuDeviceGet"};
  Call<tcuDeviceGetName> device_name{"cuDeviceGetName"};
  Call<tcuDeviceGetUuid> device_uuid{"cuDeviceGetUuid"};
  Call<tcuDeviceGetAttribute> device_attribute{"cuDeviceGetAttribute"};
  Call<CUresult(std::size_t*, CUdevice)> device_total_memory{"cuDeviceTotalMem_v2"};
  Call<CUresult(int*, CUdevice, CUdevice)> device_can_access_peer{"cuDeviceCanAccessPeer"};

  Call<tcuDevicePrimaryCtxRetain> primary_retain{"cuDevicePrimaryCtxRetain"};
  Call<tcuDevicePrimaryCtxRelease> primary_release{"cuDevicePrimaryCtxRelease_v2"};
  Call<tcuCtxCreate_v2> context_create{"cuCtxCreate_v2"};
  Call<tcuCtxDestroy_v2> context_destroy{"cuCtxDestroy_v2"};
  Call<tcuCtxPushCurrent_v2> context_push{"cuCtxPushCurrent_v2"};
  Call<tcuCtxPopCurrent_v2> context_pop{"cuCtxPopCurrent_v2"};
  Call<tcuCtxGetDevice> context_device{"cuCtxGetDevice"};
  Call<tcuCtxSetLimit> context_set_limit{"cuCtxSetLimit"};
  Call<CUresult(CUcontext, unsigned)> context_enable_peer{"cuCtxEnablePeerAccess"};

  Call<tcuStreamCreate> stream_create{"cuStreamCreate"};
  Call<tcuStreamDestroy_v2> stream_destroy{"cuStreamDestroy_v2"};
  Call<tcuStreamSynchronize> stream_synchronize{"cuStreamSynchronize"};

  Call<tcuMemAlloc_v2> memory_allocate{"cuMemAlloc_v2"};
  Call<tcuMemFree_v2> memory_free{"cuMemFree_v2"};
  Call<CUresult(std::size_t*, std::size_t*)> memory_info{"cuMemGetInfo_v2"};
  Call<CUresult(CUdeviceptr*, std::size_t*, CUdeviceptr)> memory_range{"cuMemGetAddressRange_v2"};
  Call<CUresult(void*, std::size_t, unsigned)> host_register{"cuMemHostRegister_v2"};
  Call<CUresult(void*)> host_unregister{"cuMemHostUnregister"};
  Call<CUresult(void*, int, CUdeviceptr)> pointer_attribute{"cuPointerGetAttribute"};

  Call<tcuMemcpy2DAsync_v2> copy_2d{"cuMemcpy2DAsync_v2"};
  Call<CUresult(const PeerCopy*, CUstream)> copy_peer{"cuMemcpy3DPeerAsync"};
};

/// Loads and initialises the driver on the first call, and gives the same answer from then on. Fails with
/// `device_unavailable`. Thread-safe.
[[nodiscard]] Result<const Driver*> driver();

}  // namespace tidepool::cuda
