#include "pool/backends/cuda/device_memory.h"

#include <algorithm>

namespace tidepool::cuda {

Result<DeviceMemory> DeviceMemory::allocate(const Context& context, Bytes size) {
  return in_context(context, [&](const Driver& cu) {
    CUdeviceptr address = 0;
    return cu.memory_allocate(&address, size.count()).map([&] {
      return DeviceMemory{address, size, context};
    });
  });
}

Bytes DeviceMemory::cost(Bytes size) {
  constexpr Bytes page = mib(2);
  constexpr Bytes alignment{512};
  if (size > page / 2) {
    return size.rounded_up(page);
  }
  return page / (page.count() / std::max(size, alignment).rounded_up(alignment).count());
}

void DeviceMemory::FreeInContext::operator()(void* memory) const {
  (void)in_context(context,
                   [&](const Driver& cu) { return cu.memory_free(reinterpret_cast<CUdeviceptr>(memory)); });
}

}  // namespace tidepool::cuda
