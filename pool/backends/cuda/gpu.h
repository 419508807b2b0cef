#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tidepool/cuda/context.h>
#include <tidepool/pool/domain.h>

namespace tidepool::cuda {

struct NvidiaGpu {
  /// The GPU's CUDA ordinal in this process. Empty if the description came from `nvidia-smi`.
  std::optional<int> ordinal;
  /// Such as `NVIDIA H200`.
  std::string name;
  /// Such as `GPU-5f0c1e7a-93b2-4d11-8c3e-0a1b2c3d4e5f`, as `nvidia-smi -L` and CUDA_VISIBLE_DEVICES have it.
  std::string uuid;
  /// Such as `0000:3b:00.0`.
  std::string pci_address;
  /// The total memory, or zero if it is unknown.
  Bytes memory;
  /// The GPU's memory is host RAM.
  bool integrated = false;

  /// The domain is named by the UUID, so it is the same in every process.
  [[nodiscard]] Domain domain() const { return Domain::gpu(uuid, integrated); }
};

/// The GPUs that this process can use, by ordinal. This loads the driver, but makes no context. Fails with
/// `device_unavailable` where there are none.
[[nodiscard]] Result<std::vector<NvidiaGpu>> usable_gpus();

[[nodiscard]] Result<NvidiaGpu> gpu_of(const Context& context);

}  // namespace tidepool::cuda
