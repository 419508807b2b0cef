#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <tidepool/pipeline/devices.h>
#include <tidepool/pool/plan.h>

namespace tidepool::pipeline {

struct EngineBuildOption {
  Engine engine;
  /// The Meson option that builds the engine.
  std::string_view option;
};

/// The part of a GPU back end that needs no driver, GStreamer or codec, so that the serving process can link
/// it. It exists even if the back end is not built. Each back end's folder defines `vendor()` in a namespace
/// of the folder's name. Thread-safe.
class GpuVendor {
 public:
  explicit GpuVendor(std::vector<EngineBuildOption> all) : engines(std::move(all)) {}
  virtual ~GpuVendor() = default;

  /// The machine's GPUs of this kind.
  [[nodiscard]] virtual std::vector<Domain> installed() const = 0;
  /// The memory that a worker needs now to probe the capabilities of all those GPUs.
  [[nodiscard]] virtual Demand probe_demand() const = 0;
  /// The engine that can run on `device` although `Device::encoders` does not list it, because it only
  /// decodes.
  [[nodiscard]] virtual std::optional<Engine> decoding_engine(const Device& /*device*/) const { return {}; }
  /// The explanation of a term that only this vendor's plans have; otherwise empty.
  [[nodiscard]] virtual std::string_view explain(const Term& /*term*/) const { return {}; }
  /// Sets the driver's environment variables, unless the user has. Call it before any thread starts.
  virtual void set_environment() const {}

  /// The first engine is built whenever the back end is.
  const std::vector<EngineBuildOption> engines;
};

[[nodiscard]] std::span<const GpuVendor* const> gpu_vendors();

/// What a capability probe that runs an encoder needs on a GPU.
inline constexpr Bytes encoder_probe_device_bytes = mib(72);

/// `GpuVendor::installed` and `GpuVendor::probe_demand`, over all vendors.
[[nodiscard]] std::vector<Domain> installed_gpu_domains();
[[nodiscard]] Demand gpu_probe_demand();

/// The engines that can run on a GPU. An engine may appear more than once.
[[nodiscard]] std::vector<Engine> engines_on(const Device& device);

}  // namespace tidepool::pipeline
