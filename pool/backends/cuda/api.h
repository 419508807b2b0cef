#pragma once

// The driver's interface: what ffnvcodec 11.1 declares, and what it leaves out.

#include <cstddef>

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
  struct Side {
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

  Side from;
  Side to;
  std::size_t width_bytes;
  std::size_t height;
  std::size_t depth;
};

}  // namespace tidepool::cuda
