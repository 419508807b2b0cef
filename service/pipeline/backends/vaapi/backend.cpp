#include <algorithm>

#include <fmt/format.h>

#include "pool/backends/drm/usage.h"
#include "service/pipeline/backends/chain_builder.h"
#include "service/pipeline/backends/filters/cpu_filters.h"
#include "service/pipeline/backends/software/software.h"
#include "service/pipeline/backends/vaapi/driver_memory.h"
#include "service/pipeline/backends/vaapi/vaapi.h"

namespace tidepool::pipeline::vaapi {
namespace {

class KernelMeter final : public GpuMeter {
 public:
  explicit KernelMeter(const std::string& device) {
    domain = drm::domain_of(device);
    before = drm::observed_usage(device).value_or(Bytes{});
  }

  [[nodiscard]] std::optional<Bytes> read() override { return drm::observed_usage(domain.name()); }
};

/// Tries to allocate two surfaces that are as large as any of the job's.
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

class VaapiBackend final : public GpuBackend {
 public:
  [[nodiscard]] bool has_engine(Engine engine) const override {
    return std::ranges::count(engines, engine, &VaapiEngine::engine) > 0;
  }
  [[nodiscard]] bool is_device_name(const std::string& device) const override {
    return device.starts_with('/');
  }
  [[nodiscard]] Result<std::vector<Device>> devices() const override { return vaapi::devices(); }

  [[nodiscard]] std::vector<EngineCandidate> candidates(Engine wanted, const std::string& device,
                                                        const VideoRequest& request) const override {
    const auto gpus = open_gpus(device);
    if (!gpus) {
      return {{wanted, "on a GPU", fail(gpus.error())}};
    }
    const software::SoftwareDecoder cpu_decoder;
    const CpuFilters cpu_filters;
    std::vector<EngineCandidate> all;
    for (const VaGpu& gpu : *gpus) {
      const auto decoder = decoder_on(gpu);
      const auto filters = filters_on(gpu, request.source);
      // When every engine refuses, the first refusal is reported. That of the most capable engine is the most
      // useful.
      for (auto entry = engines.rbegin(); entry != engines.rend(); ++entry) {
        if (wanted == entry->engine || wanted == Engine::automatic) {
          const GpuEncoder encoder{gpu, entry->plan_encoder};
          all.push_back(
              {entry->engine,
               std::string{name_of(entry->engine)} + (gpus->size() > 1 ? " on " + gpu.node.path : ""),
               build_chain(request, {{decoder.get(), &cpu_decoder}, {filters.get(), &cpu_filters}, encoder},
                           empty_chain_on(gpu))});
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

  /// GStreamer's va elements never say why they failed, and the oneVPL runtime often does not. If the GPU has
  /// no room for more surfaces while the job's still exist, the cause was a lack of memory.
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

const GpuBackend& backend() {
  static const VaapiBackend instance;
  return instance;
}

}  // namespace tidepool::pipeline::vaapi
