#include "service/pipeline/running/gpu_watch.h"

#include <map>
#include <mutex>
#include <thread>

#include <fmt/core.h>

#include "pool/backends/cuda/nvml.h"
#include "pool/backends/drm/render_node.h"
#include "pool/backends/drm/usage.h"
#include "pool/backends/nvdec/context.h"
#include "pool/backends/nvdec/survey.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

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

}  // namespace

GpuWatch::GpuWatch(const std::string& device) {
  if (!nvdec::is_gpu_name(device)) {
    domain_ = drm::domain_of(device);
    before_ = drm::observed_usage(device).value_or(Bytes{});
    return;
  }
  domain_ = Domain::gpu(device, false);
  // The decoder meets any failure again, and reports it.
  if (const auto gpus = nvdec::find_gpus(device)) {
    const cuda::Gpu& gpu = gpus->front();
    domain_ = gpu.domain();
    const auto survey = nvdec::survey(gpu);
    if (const auto context =
            survey.and_then([&](const auto& /*taken*/) { return nvdec::shared_context(gpu); })) {
      // The context is the job's. Anything beyond it is the program's own.
      before_ = cuda_.emplace(*context).read().value_or(Bytes{}) - survey->context;
    }
  }
}

GpuWatch::~GpuWatch() {
  --running_;
  LastSeen::here().set(domain_.name(), std::nullopt);
}

std::optional<Bytes> GpuWatch::look() {
  if (cuda_) {
    LastSeen::here().set(domain_.name(), cuda_->read());
  }
  const auto now = observed_gpu_usage(domain_.name());
  peak_ = std::max(peak_, now);
  return now && started_alone_ && started_ == number_ ? std::optional{*now - before_} : std::nullopt;
}

std::optional<Bytes> observed_gpu_usage(const std::string& device) {
  return nvdec::is_gpu_name(device) ? LastSeen::here().get(device) : drm::observed_usage(device);
}

Result<> await_gpu(const JobPlan& plan, const RunOptions& options) {
  const std::string& device = plan.effective.device;
  if (!nvdec::is_gpu_name(device)) {
    return {};
  }
  const Bytes needed = plan.memory.floor()[Domain::gpu(device, false)];
  const auto start = std::chrono::steady_clock::now();
  for (bool told = false; !options.stop.stop_requested(); told = true) {
    const Bytes free = cuda::free_memory(device).value_or(needed);
    if (free >= needed) {
      return {};
    }
    const auto busy =
        fail(errc::gpu_busy, fmt::format("the job needs {} of {}, where other processes leave {}",
                                         to_string(needed), device, to_string(free)));
    if (std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start) >=
        options.wait_timeout) {
      return busy;
    }
    if (!told && options.on_wait) {
      Error why = busy.value();
      why.shortfall = Shortfall{device, needed, free};
      options.on_wait(why);
    }
    std::this_thread::sleep_for(50ms);
  }
  return fail(errc::cancelled, "cancelled");
}

}  // namespace tidepool::pipeline
