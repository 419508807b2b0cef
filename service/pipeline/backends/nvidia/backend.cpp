#include <fstream>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include "pool/backends/cuda/inventory.h"
#include "pool/backends/cuda/nvml.h"
#include "pool/backends/cuda/usage.h"
#include "pool/backends/nvdec/context.h"
#include "service/pipeline/backends/nvidia/nvidia.h"

namespace tidepool::pipeline::nvidia {
namespace {

/// Asking the driver for this process's usage needs a context, so other threads get a running job's last
/// reading.
class LastReadings {
 public:
  static LastReadings& instance() {
    static LastReadings readings;
    return readings;
  }

  void set(const std::string& device, std::optional<Bytes> bytes) {
    const std::scoped_lock lock{mutex_};
    bytes_[device] = bytes;
  }
  [[nodiscard]] std::optional<Bytes> get(const std::string& device) {
    const std::scoped_lock lock{mutex_};
    return bytes_[device];
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::optional<Bytes>> bytes_;
};

/// The constructor makes the CUDA context that the job's decoder will use.
class CudaMeter final : public GpuMeter {
 public:
  explicit CudaMeter(const std::string& device) {
    domain = Domain::gpu(device, false);
    // Failures are ignored here, because the decoder will meet them again and report them.
    if (const auto gpus = nvdec::find_gpus(device)) {
      const cuda::NvidiaGpu& gpu = gpus->front();
      domain = gpu.domain();
      const auto probe = nvdec::probe_capabilities(gpu);
      if (const auto context =
              probe.and_then([&](const auto& /*taken*/) { return nvdec::shared_context(gpu); })) {
        // The context is charged to the job. Anything beyond it belongs to the embedding program.
        before = usage_.emplace(*context).read().value_or(Bytes{}) - probe->context;
      }
    }
  }
  CudaMeter(const CudaMeter&) = delete;
  CudaMeter& operator=(const CudaMeter&) = delete;
  ~CudaMeter() override { LastReadings::instance().set(domain.name(), std::nullopt); }

  [[nodiscard]] std::optional<Bytes> read() override {
    const std::optional<Bytes> now = usage_ ? usage_->read() : std::nullopt;
    LastReadings::instance().set(domain.name(), now);
    return now;
  }

 private:
  std::optional<cuda::ProcessUsageReader> usage_;
};

std::string pci_id_of(const cuda::NvidiaGpu& gpu) {
  const auto read = [&](const char* name) {
    unsigned id = 0;
    std::ifstream{fmt::format("/sys/bus/pci/devices/{}/{}", gpu.pci_address, name)} >> std::hex >> id;
    return id;
  };
  const unsigned vendor = read("vendor");
  return vendor == 0 ? "" : fmt::format("{:04x}:{:04x}", vendor, read("device"));
}

Device identify(const cuda::NvidiaGpu& gpu) {
  const std::string version = nvdec::driver_version();
  return {gpu.uuid, pci_id_of(gpu), gpu.name + (version.empty() ? "" : ", driver " + version),
          gpu.integrated ? std::nullopt : std::optional{gpu.memory}};
}

class NvidiaBackend final : public GpuBackend {
 public:
  [[nodiscard]] bool has_engine(Engine engine) const override { return engine == Engine::nvidia; }
  [[nodiscard]] bool is_device_name(const std::string& device) const override {
    return nvdec::is_gpu_name(device);
  }
  [[nodiscard]] Result<std::vector<Device>> devices() const override { return nvidia::devices(); }

  [[nodiscard]] std::vector<EngineCandidate> candidates(Engine wanted, const std::string& device,
                                                        const VideoRequest& request) const override {
    if (wanted == Engine::nvidia || !device.empty()) {
      return {{Engine::nvidia, "nvidia", chain_for(request, device), "the job names its GPU"}};
    }
    if (cuda::installed_gpus().empty()) {
      return {};
    }
    return {{Engine::nvidia, "nvidia", chain_if_faster(request),
             "it decodes this input sooner than the processor"}};
  }

  [[nodiscard]] std::unique_ptr<GpuMeter> meter(const std::string& device) const override {
    return std::make_unique<CudaMeter>(device);
  }
  [[nodiscard]] std::optional<Bytes> own_usage(const std::string& device) const override {
    return LastReadings::instance().get(device);
  }
  [[nodiscard]] std::optional<Bytes> free_memory(const std::string& device) const override {
    const Result<Bytes> free = cuda::free_memory(device);
    return free ? std::optional{*free} : std::nullopt;
  }
};

}  // namespace

Result<std::vector<Device>> devices() {
  std::vector<Device> listed;
  const auto usable = cuda::usable_gpus();
  if (!usable) {
    for (const cuda::NvidiaGpu& gpu : cuda::installed_gpus()) {
      listed.emplace_back(identify(gpu)).problem = usable.error().message;
    }
    return listed;
  }
  for (const cuda::NvidiaGpu& gpu : *usable) {
    Device& device = listed.emplace_back(identify(gpu));
    const auto probe = nvdec::load_decoder().and_then([&] { return nvdec::probe_capabilities(gpu); });
    if (!probe) {
      if (probe.error().retryable) {
        return fail(probe.error());
      }
      device.problem = probe.error().message;
      continue;
    }
    device.usage_observable = probe->usage_observable;
    for (const nvdec::Capability& capability : probe->capabilities) {
      std::erase_if(device.decoders,
                    [&](const Device::Decoder& shallower) { return shallower.codec == capability.codec; });
      device.decoders.push_back({capability.codec, capability.bit_depth});
    }
  }
  return listed;
}

const GpuBackend& backend() {
  static const NvidiaBackend instance;
  return instance;
}

}  // namespace tidepool::pipeline::nvidia
