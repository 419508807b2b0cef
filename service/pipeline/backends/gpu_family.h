#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <tidepool/pipeline/devices.h>
#include <tidepool/pipeline/plan.h>

#include "service/pipeline/backends/candidate.h"

namespace tidepool::pipeline {

/// Reads what this process has on one GPU while a job runs there. For one thread at a time.
class GpuMeter {
 public:
  virtual ~GpuMeter() = default;

  [[nodiscard]] virtual const Domain& domain() const = 0;
  /// What the process had there before the job, and so is not the job's.
  [[nodiscard]] virtual Bytes before() const = 0;
  /// Empty if neither the kernel nor the driver says.
  [[nodiscard]] virtual std::optional<Bytes> read() = 0;
};

/// The GPUs behind one driver interface, and the engines that work on them. Nothing outside a family's folder
/// knows its headers or libraries. Thread-safe.
class GpuFamily {
 public:
  virtual ~GpuFamily() = default;

  [[nodiscard]] virtual bool has(Engine engine) const = 0;
  /// Whether a name is of the form that its GPUs have.
  [[nodiscard]] virtual bool names(const std::string& device) const = 0;
  /// As `list_devices`.
  [[nodiscard]] virtual Result<std::vector<Device>> devices() const = 0;

  /// `wanted` is one of its engines or `automatic`, and `device` may be empty. The result is empty only when
  /// both leave the choice open, and the family has nothing to say.
  [[nodiscard]] virtual std::vector<Candidate> candidates(Engine wanted, const std::string& device,
                                                          const VideoRequest& request) const = 0;

  /// This may allocate what the job's decoder will use, so the job must have its memory. Never null.
  [[nodiscard]] virtual std::unique_ptr<GpuMeter> meter(const std::string& device) const = 0;
  /// What this process has on a GPU, as far as that can be told without allocating any.
  [[nodiscard]] virtual std::optional<Bytes> own_usage(const std::string& device) const = 0;
  /// What all processes leave free of a GPU, if its driver says.
  [[nodiscard]] virtual std::optional<Bytes> free_memory(const std::string& /*device*/) const { return {}; }
  /// Finds the cause of a running job's error, where `source`, the element that posted it, does not tell it.
  [[nodiscard]] virtual Error diagnose(Error error, GstElement* /*source*/, const JobPlan& /*plan*/,
                                       const Budget& /*budget*/) const {
    return error;
  }
};

/// Those of this build, in the order that `Engine::automatic` tries them.
[[nodiscard]] std::span<const GpuFamily* const> gpu_families();

/// These are null when there is none.
[[nodiscard]] const GpuFamily* family_with(Engine engine);
[[nodiscard]] const GpuFamily* family_naming(const std::string& device);

/// For messages: that the build lacks an engine, and the option that gives it.
[[nodiscard]] std::string not_built(Engine engine);

}  // namespace tidepool::pipeline
