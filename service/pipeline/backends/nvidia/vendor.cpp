#include <algorithm>
#include <cstdlib>

#include "pool/backends/cuda/inventory.h"
#include "pool/backends/nvdec/capability_probe.h"
#include "service/pipeline/backends/gpu_vendor.h"

namespace tidepool::pipeline::nvidia {
namespace {

class NvidiaVendor final : public GpuVendor {
 public:
  NvidiaVendor() : GpuVendor({{Engine::nvidia, "cuda"}}) {}

  [[nodiscard]] std::vector<Domain> installed() const override {
    std::vector<Domain> gpus;
    std::ranges::transform(cuda::installed_gpus(), std::back_inserter(gpus), &cuda::NvidiaGpu::domain);
    return gpus;
  }

  /// Only the first probe of a GPU makes a context on it. Later ones read the stored result, and just load
  /// the driver.
  [[nodiscard]] Demand probe_demand() const override {
    constexpr Bytes driver_device_bytes = mib(4);
    Demand sum;
    Bytes host;
    for (const Domain& gpu : installed()) {
      const bool known = nvdec::has_cached_probe(gpu.name());
      sum += Demand{gpu, known ? driver_device_bytes : nvdec::probe_context_bytes};
      host = std::max(host, nvdec::driver_host_bytes + (known ? Bytes{} : nvdec::context_host_bytes));
    }
    return sum + Demand{Domain::host(), host};
  }

  [[nodiscard]] std::optional<Engine> decoding_engine(const Device& device) const override {
    return device.path.starts_with("GPU-") && !device.decoders.empty() ? std::optional{Engine::nvidia}
                                                                       : std::nullopt;
  }

  [[nodiscard]] std::string_view explain(const Term& term) const override {
    if (term.stage == "new CUDA context" && term.reason == reason::driver) {
      return "what a context takes besides, for an instant when it is made";
    }
    if (term.stage == "CUDA context" && term.reason == reason::driver) {
      return "what NVIDIA's driver takes for any process that uses the GPU";
    }
    return term.stage.ends_with("nvdec") && term.reason == reason::in_flight
               ? "the frame being copied from the GPU"
               : "";
  }

  void set_environment() const override {
    // A job has one stream of work on the GPU. Queues for the default of eight take 47 MiB more, and 80 ms to
    // set up.
    ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);  // NOLINT(concurrency-mt-unsafe)
  }
};

}  // namespace

const GpuVendor& vendor() {
  static const NvidiaVendor instance;
  return instance;
}

}  // namespace tidepool::pipeline::nvidia
