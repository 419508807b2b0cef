#include "pool/backends/drm/render_node.h"
#include "service/pipeline/backends/gpu_vendor.h"

namespace tidepool::pipeline::vaapi {
namespace {

class VaapiVendor final : public GpuVendor {
 public:
  VaapiVendor() : GpuVendor({{Engine::va, "va"}, {Engine::vpl, "vpl"}}) {}

  [[nodiscard]] std::vector<Domain> installed() const override {
    // Listed once, because telling an integrated GPU from a discrete one opens its render node.
    static const std::vector<Domain> gpus = [] {
      std::vector<Domain> found;
      for (const drm::RenderNode& node : drm::render_nodes()) {
        found.push_back(drm::domain_of(node.path));
      }
      return found;
    }();
    return gpus;
  }

  [[nodiscard]] Demand probe_demand() const override {
    // The driver, and the process that runs the probe.
    constexpr Bytes host_bytes = mib(48);
    Demand sum{Domain::host(), installed().empty() ? Bytes{} : host_bytes};
    for (const Domain& gpu : installed()) {
      sum += Demand{gpu, encoder_probe_device_bytes};
    }
    return sum;
  }
};

}  // namespace

const GpuVendor& vendor() {
  static const VaapiVendor instance;
  return instance;
}

}  // namespace tidepool::pipeline::vaapi
