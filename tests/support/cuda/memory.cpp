// The entry points for device memory and registered host memory.

#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/cuda/entry.h"

using namespace tidepool::cuda;
using namespace tidepool::test;

namespace {

bool is_mapped(const void* host) {
  const auto address = reinterpret_cast<std::uintptr_t>(host);
  return ::msync(reinterpret_cast<void*>(address - address % ::sysconf(_SC_PAGESIZE)), 1, MS_ASYNC) == 0;
}

}  // namespace

extern "C" {

CUresult cuMemAlloc_v2(CUdeviceptr* address, std::size_t size) {
  return attempt(__func__, [&](DriverState& state) {
    if (size == 0 || size > state.free_memory(state.current()->card)) {
      return size == 0 ? status::invalid_value : status::out_of_memory;
    }
    std::vector<std::byte> bytes(size);
    *address = reinterpret_cast<CUdeviceptr>(bytes.data()) | DriverState::device_bit;
    state.allocations.emplace(*address, DriverState::Allocation{state.current(), std::move(bytes)});
    return CUDA_SUCCESS;
  });
}

CUresult cuMemAllocPitch_v2(CUdeviceptr* address, std::size_t* pitch, std::size_t width, std::size_t height,
                            unsigned /*element_size*/) {
  constexpr std::size_t alignment = 512;
  const CUresult code =
      perform(__func__, [&](DriverState&) { *pitch = (width + alignment - 1) / alignment * alignment; });
  return code == CUDA_SUCCESS ? cuMemAlloc_v2(address, *pitch * height) : code;
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return perform(__func__, [&](DriverState& state) {
    (void)state.current();
    state.drain_all();
    require(state.allocations.erase(address) == 1, "what was freed is not an allocation");
  });
}

CUresult cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return perform(__func__, [&](DriverState& state) {
    *free = state.free_memory(state.current()->card);
    *total = cards.at(state.current()->card).memory;
  });
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr* base, std::size_t* size, CUdeviceptr address) {
  return attempt(__func__, [&](DriverState& state) {
    (void)state.current();
    const auto* found = state.allocation_at(address);
    if (found == nullptr) {
      return status::not_found;
    }
    *base = found->first;
    *size = found->second.bytes.size();
    return CUDA_SUCCESS;
  });
}

CUresult cuMemHostRegister_v2(void* host, std::size_t size, unsigned flags) {
  return attempt(__func__, [&](DriverState& state) {
    const auto address = reinterpret_cast<std::uintptr_t>(host);
    if (size == 0 || !is_mapped(host)) {
      return status::invalid_value;
    }
    if (state.registration_at(host) != nullptr ||
        state.registrations.lower_bound(address) != state.registrations.lower_bound(address + size)) {
      return status::host_memory_already_registered;
    }
    state.registrations.emplace(
        address, DriverState::Registration{state.current(), size, (flags & register_portable) != 0});
    return CUDA_SUCCESS;
  });
}

CUresult cuMemHostUnregister(void* host) {
  return perform(__func__, [&](DriverState& state) {
    (void)state.current();
    require(is_mapped(host), "memory was unmapped while it was registered");
    require(state.registrations.erase(reinterpret_cast<std::uintptr_t>(host)) == 1,
            "what was unregistered is not a registration");
  });
}

CUresult cuPointerGetAttribute(void* value, int attribute, CUdeviceptr address) {
  return attempt(__func__, [&](DriverState& state) {
    require(attribute == pointer_context, "that attribute of a pointer is not imitated");
    const auto* found = state.registration_at(reinterpret_cast<void*>(address));
    if (found == nullptr) {
      return status::invalid_value;
    }
    *static_cast<CUcontext*>(value) = found->second.context;
    return CUDA_SUCCESS;
  });
}
}
