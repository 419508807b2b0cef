#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <tidepool/pipeline/devices.h>
#include <tidepool/pipeline/plan.h>

#include "service/pipeline/backends/engine_choice.h"

namespace tidepool::pipeline {

/// Reads how much memory this process has on one GPU while a job runs there. Not thread-safe.
class GpuMeter {
 public:
  virtual ~GpuMeter() = default;

  /// Empty if neither the kernel nor the driver reports it.
  [[nodiscard]] virtual std::optional<Bytes> read() = 0;

  Domain domain;
  /// What the process had on the GPU before the job, which is not charged to the job.
  Bytes before;
};

/// The GPUs behind one driver interface, and the engines that run on them. Each back end has a folder, which
/// defines `backend()` in a namespace of the folder's name. Nothing outside that folder knows the driver's
/// headers or libraries. Thread-safe.
class GpuBackend {
 public:
  virtual ~GpuBackend() = default;

  [[nodiscard]] virtual bool has_engine(Engine engine) const = 0;
  /// Whether `device` has the form of this back end's GPU names. The GPU need not exist.
  [[nodiscard]] virtual bool is_device_name(const std::string& device) const = 0;
  /// This back end's part of `list_devices`.
  [[nodiscard]] virtual Result<std::vector<Device>> devices() const = 0;

  /// `wanted` is one of its engines or `automatic`, and `device` may be empty. The result may be empty only
  /// for `automatic` without a device.
  [[nodiscard]] virtual std::vector<EngineCandidate> candidates(Engine wanted, const std::string& device,
                                                                const VideoRequest& request) const = 0;

  /// This may allocate what the job's decoder will use, so call it only once the job's memory is reserved.
  /// Never null.
  [[nodiscard]] virtual std::unique_ptr<GpuMeter> meter(const std::string& device) const = 0;
  /// How much memory this process has on a GPU, if that can be found out without allocating any.
  [[nodiscard]] virtual std::optional<Bytes> own_usage(const std::string& device) const = 0;
  /// How much of a GPU's memory no process uses, if its driver reports that.
  [[nodiscard]] virtual std::optional<Bytes> free_memory(const std::string& /*device*/) const { return {}; }
  /// Finds the cause of a running job's error when `source`, the element that posted it, did not give one.
  [[nodiscard]] virtual Error diagnose(Error error, GstElement* /*source*/, const JobPlan& /*plan*/,
                                       const Budget& /*budget*/) const {
    return error;
  }
};

/// The back ends of this build, in the order that `Engine::automatic` tries them.
[[nodiscard]] std::span<const GpuBackend* const> gpu_backends();

/// Each returns null when no back end of this build matches.
[[nodiscard]] const GpuBackend* backend_for_engine(Engine engine);
[[nodiscard]] const GpuBackend* backend_for_device(const std::string& device);

}  // namespace tidepool::pipeline
