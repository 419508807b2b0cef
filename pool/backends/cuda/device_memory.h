#pragma once

#include <memory>
#include <utility>

#include <tidepool/cuda/copy.h>

#include "pool/backends/cuda/context.h"

namespace tidepool::cuda {

/// Memory on a GPU. The caller charges its `cost`.
class DeviceMemory {
 public:
  [[nodiscard]] static Result<DeviceMemory> allocate(const Context& context, Bytes size);
  /// The GPU memory that `cuMemAlloc` really takes for `size`. The driver maps pages of 2 MiB and packs
  /// allocations of up to 1 MiB into them, so for those the cost is a share of a page.
  [[nodiscard]] static Bytes cost(Bytes size);

  [[nodiscard]] CUdeviceptr address() const { return reinterpret_cast<CUdeviceptr>(memory_.get()); }
  [[nodiscard]] Allocation allocation() const {
    return Allocation::device(memory_.get_deleter().context, address(), size_);
  }

 private:
  struct FreeInContext {
    Context context;
    void operator()(void* memory) const;
  };

  DeviceMemory(CUdeviceptr address, Bytes size, Context context)
      : memory_(reinterpret_cast<void*>(address), FreeInContext{std::move(context)}), size_(size) {}

  std::unique_ptr<void, FreeInContext> memory_;
  Bytes size_;
};

}  // namespace tidepool::cuda
