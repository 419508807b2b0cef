#pragma once

// NVIDIA's interfaces: what ffnvcodec 11.1 declares, and the parts of CUDA and NVML that it leaves out.
// tests/pool/cuda/abi_test.cpp checks these declarations against NVIDIA's sizes and offsets.

#include <cstddef>
#include <cstdint>

#include <ffnvcodec/dynlink_cuda.h>

namespace tidepool::cuda {

namespace status {
inline constexpr auto invalid_value = static_cast<CUresult>(1);
inline constexpr auto out_of_memory = static_cast<CUresult>(2);
inline constexpr auto devices_unavailable = static_cast<CUresult>(46);
inline constexpr auto no_device = static_cast<CUresult>(100);
inline constexpr auto invalid_device = static_cast<CUresult>(101);
inline constexpr auto not_found = static_cast<CUresult>(500);
inline constexpr auto peer_access_already_enabled = static_cast<CUresult>(704);
inline constexpr auto host_memory_already_registered = static_cast<CUresult>(712);
}  // namespace status

/// CU_MEMHOSTREGISTER_PORTABLE
inline constexpr unsigned register_portable = 1;
/// CU_POINTER_ATTRIBUTE_CONTEXT
inline constexpr int pointer_context = 1;

/// CUDA_MEMCPY3D_PEER
struct PeerCopy {
  struct Endpoint {
    std::size_t x_bytes;
    std::size_t y;
    std::size_t z;
    std::size_t level;
    CUmemorytype memory_type;
    void* host;
    CUdeviceptr device;
    CUarray array;
    CUcontext context;
    std::size_t pitch;
    std::size_t height;
  };

  Endpoint from;
  Endpoint to;
  std::size_t width_bytes;
  std::size_t height;
  std::size_t depth;
};

/// nvmlProcessInfo_v2_t, for nvmlDeviceGetComputeRunningProcesses_v2. The unversioned call's is smaller.
struct NvmlProcessInfo {
  unsigned process;
  std::uint64_t bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

/// nvmlMemory_t, for the unversioned nvmlDeviceGetMemoryInfo.
struct NvmlMemory {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;
};

}  // namespace tidepool::cuda
