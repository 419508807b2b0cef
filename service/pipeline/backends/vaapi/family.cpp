#include "service/pipeline/backends/vaapi/family.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "build_features.h"
#include "pool/backends/drm/usage.h"
#include "service/pipeline/backends/va/va.h"
#include "service/pipeline/backends/vaapi/gpu_stages.h"
#if TIDEPOOL_HAS_VPL
#include "service/pipeline/backends/vpl/vpl.h"
#endif

namespace tidepool::pipeline {
namespace {

constexpr std::array engines{
    GpuEngine{Engine::va, va::encoder},
#if TIDEPOOL_HAS_VPL
    GpuEngine{Engine::vpl, vpl::encoder},
#endif
};

class KernelMeter final : public GpuMeter {
 public:
  explicit KernelMeter(const std::string& device)
      : domain_(drm::domain_of(device)), before_(drm::observed_usage(device).value_or(Bytes{})) {}

  [[nodiscard]] const Domain& domain() const override { return domain_; }
  [[nodiscard]] Bytes before() const override { return before_; }
  [[nodiscard]] std::optional<Bytes> read() override { return drm::observed_usage(domain_.name()); }

 private:
  Domain domain_;
  Bytes before_;
};

/// They are as large as any of the job's.
bool has_room_for_two_surfaces(GstElement* element, const std::string& device, const JobPlan& plan) {
  std::uint32_t width = plan.input.video->width;
  std::uint32_t height = plan.input.video->height;
  for (const EffectiveOutput& output : plan.effective.outputs) {
    width = std::max(width, output.video ? output.video->width.value_or(0) : 0);
    height = std::max(height, output.video ? output.video->height.value_or(0) : 0);
  }
  GstVideoInfo format;
  gst_video_info_set_format(&format, GST_VIDEO_FORMAT_P010_10LE, width, height);
  // Intel's driver 25.2 crashes if a new display is opened while the GPU's memory is full.
  auto surfaces = gst::VaDisplay::share(element, device).and_then([&](const gst::VaDisplay& display) {
    return gst::VaSurfaces::create(display, format);
  });
  return surfaces && surfaces->take().and_then([&](const auto& /*first*/) { return surfaces->take(); });
}

class VaapiFamily final : public GpuFamily {
 public:
  [[nodiscard]] bool has(Engine engine) const override {
    return std::ranges::count(engines, engine, &GpuEngine::engine) > 0;
  }
  [[nodiscard]] bool names(const std::string& device) const override { return device.starts_with('/'); }
  [[nodiscard]] Result<std::vector<Device>> devices() const override { return vaapi_devices(); }

  [[nodiscard]] std::vector<Candidate> candidates(Engine wanted, const std::string& device,
                                                  const VideoRequest& request) const override {
    const auto gpus = open_gpus(device);
    if (!gpus) {
      return {{wanted, "on a GPU", fail(gpus.error())}};
    }
    std::vector<Candidate> all;
    for (const Gpu& gpu : *gpus) {
      // Among refusals, that of the engine with the most settings says the most.
      for (auto entry = engines.rbegin(); entry != engines.rend(); ++entry) {
        if (wanted == entry->engine || wanted == Engine::automatic) {
          all.push_back(
              {entry->engine,
               std::string{name_of(entry->engine)} + (gpus->size() > 1 ? " on " + gpu.node.path : ""),
               design_on_gpu(request, gpu, entry->encoder)});
        }
      }
    }
    return all;
  }

  [[nodiscard]] std::unique_ptr<GpuMeter> meter(const std::string& device) const override {
    return std::make_unique<KernelMeter>(device);
  }
  [[nodiscard]] std::optional<Bytes> own_usage(const std::string& device) const override {
    return drm::observed_usage(device);
  }

  /// GStreamer's va elements do not say why they failed, and the oneVPL runtime not always. Whether the GPU
  /// has room for more surfaces, while the job's are still there, tells a lack of memory from other faults.
  [[nodiscard]] Error diagnose(Error error, GstElement* source, const JobPlan& plan,
                               const Budget& budget) const override {
    if (!error.is(errc::transcode_failed) && !error.is(errc::gpu_failed)) {
      return error;
    }
    const std::string& device = plan.effective.device;
    if (has_room_for_two_surfaces(source, device, plan)) {
      return fail(errc::gpu_failed, error.message).value();
    }
    return fail(errc::out_of_memory,
                fmt::format("the GPU has run out of memory, with the job in {}. {}",
                            describe(budget.snapshot(), drm::domain_of(device)), error.message))
        .value();
  }
};

}  // namespace

const GpuFamily& vaapi_family() {
  static const VaapiFamily family;
  return family;
}

std::span<const GpuEngine> vaapi_engines() { return engines; }

}  // namespace tidepool::pipeline
