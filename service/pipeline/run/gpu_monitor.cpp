#include "service/pipeline/run/gpu_monitor.h"

#include <thread>

#include <fmt/format.h>

#include "service/pipeline/backends/gpu_backend.h"

namespace tidepool::pipeline {

GpuMonitor::GpuMonitor(const GpuBackend& backend, const std::string& device)
    : meter_(backend.meter(device)) {}

GpuMonitor::~GpuMonitor() { --running_; }

const Domain& GpuMonitor::domain() const { return meter_->domain; }

std::optional<Bytes> GpuMonitor::sample() {
  const std::optional<Bytes> now = meter_->read();
  peak_ = std::max(peak_, now);
  return now && started_alone_ && started_ == number_ ? std::optional{*now - meter_->before} : std::nullopt;
}

std::optional<Bytes> observed_gpu_usage(const std::string& device) {
  const GpuBackend* backend = backend_for_device(device);
  return backend == nullptr ? std::nullopt : backend->own_usage(device);
}

Result<> await_gpu(const JobPlan& plan, const RunOptions& options) {
  using namespace std::chrono_literals;
  const GpuBackend* backend = backend_for_engine(plan.effective.engine);
  const std::string& device = plan.effective.device;
  if (backend == nullptr) {
    return {};
  }
  const Bytes needed = plan.memory.floor()[Domain::gpu(device, false)];
  const auto start = std::chrono::steady_clock::now();
  for (bool told = false; !options.stop.stop_requested(); told = true) {
    const Bytes free = backend->free_memory(device).value_or(needed);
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
