#include <map>
#include <mutex>

#include "pool/backends/cuda/inventory.h"
#include "pool/backends/cuda/nvml.h"
#include "pool/backends/cuda/usage.h"
#include "pool/backends/nvdec/context.h"
#include "service/pipeline/backends/nvidia/nvidia.h"

namespace tidepool::pipeline::nvidia {
namespace {

/// Only a context can ask the driver, so other threads are told what a running job last read.
class LastSeen {
 public:
  static LastSeen& here() {
    static LastSeen one;
    return one;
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

/// It makes the context that the job's decoder will use.
class DriverMeter final : public GpuMeter {
 public:
  explicit DriverMeter(const std::string& device) : domain_(Domain::gpu(device, false)) {
    // The decoder meets any failure again, and reports it.
    if (const auto gpus = nvdec::find_gpus(device)) {
      const cuda::Gpu& gpu = gpus->front();
      domain_ = gpu.domain();
      const auto survey = nvdec::survey(gpu);
      if (const auto context =
              survey.and_then([&](const auto& /*taken*/) { return nvdec::shared_context(gpu); })) {
        // The context is the job's. Anything beyond it is the program's own.
        before_ = usage_.emplace(*context).read().value_or(Bytes{}) - survey->context;
      }
    }
  }
  DriverMeter(const DriverMeter&) = delete;
  DriverMeter& operator=(const DriverMeter&) = delete;
  ~DriverMeter() override { LastSeen::here().set(domain_.name(), std::nullopt); }

  [[nodiscard]] const Domain& domain() const override { return domain_; }
  [[nodiscard]] Bytes before() const override { return before_; }
  [[nodiscard]] std::optional<Bytes> read() override {
    const std::optional<Bytes> now = usage_ ? usage_->read() : std::nullopt;
    LastSeen::here().set(domain_.name(), now);
    return now;
  }

 private:
  Domain domain_;
  std::optional<cuda::OwnUsage> usage_;
  Bytes before_;
};

class Family final : public GpuFamily {
 public:
  [[nodiscard]] bool has(Engine engine) const override { return engine == Engine::nvidia; }
  [[nodiscard]] bool names(const std::string& device) const override { return nvdec::is_gpu_name(device); }
  [[nodiscard]] Result<std::vector<Device>> devices() const override { return nvidia::devices(); }

  [[nodiscard]] std::vector<Candidate> candidates(Engine wanted, const std::string& device,
                                                  const VideoRequest& request) const override {
    if (wanted == Engine::nvidia || !device.empty()) {
      return {{Engine::nvidia, "nvidia", design(request, device), "the job names its GPU"}};
    }
    if (cuda::installed_gpus().empty()) {
      return {};
    }
    return {{Engine::nvidia, "nvidia", design_if_faster(request),
             "it decodes this input sooner than the processor"}};
  }

  [[nodiscard]] std::unique_ptr<GpuMeter> meter(const std::string& device) const override {
    return std::make_unique<DriverMeter>(device);
  }
  [[nodiscard]] std::optional<Bytes> own_usage(const std::string& device) const override {
    return LastSeen::here().get(device);
  }
  [[nodiscard]] std::optional<Bytes> free_memory(const std::string& device) const override {
    const Result<Bytes> free = cuda::free_memory(device);
    return free ? std::optional{*free} : std::nullopt;
  }
};

}  // namespace

const GpuFamily& family() {
  static const Family one;
  return one;
}

}  // namespace tidepool::pipeline::nvidia
