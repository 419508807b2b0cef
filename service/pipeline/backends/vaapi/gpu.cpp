#include "service/pipeline/backends/vaapi/gpu.h"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <sys/stat.h>

namespace tidepool::pipeline::vaapi {
namespace {

VaDriver driver_of(VADisplay display) {
  const char* text = vaQueryVendorString(display);
  const std::string_view vendor = text == nullptr ? "" : text;
  // Intel's oldest GPUs have no low-power entry point either, since they have no such encoder. Unlike Meteor
  // Lake, they cannot decode AV1.
  return {.vendor = std::string{vendor},
          .mesa = vendor.starts_with("Mesa"),
          .only_low_power = vendor.starts_with("Intel iHD") &&
                            !has_entry_point(display, VAProfileH264High, VAEntrypointEncSliceLP) &&
                            has_entry_point(display, VAProfileAV1Profile0, VAEntrypointVLD)};
}

}  // namespace

Result<VaGpu> VaGpu::open(const drm::RenderNode& node) {
  return gst::VaDisplay::open(node.path).map([&](gst::VaDisplay display) {
    const std::string own = "va" + std::filesystem::path{node.path}.filename().string();
    const bool has_own = is_installed(own + "postproc") || is_installed(own + "h264dec");
    VaDriver driver = driver_of(display.native());
    return VaGpu{node, drm::domain_of(node.path), std::move(driver), std::move(display),
                 has_own ? own : "va"};
  });
}

PooledFrames VaGpu::surfaces(const Picture& picture) const {
  const FrameFormat format{semi_planar_format(picture.bit_depth), picture.width, picture.height};
  return {format, domain, gst::va_surface_bytes(format.pixels, format.width, format.height, domain)};
}

Result<std::vector<VaGpu>> open_gpus(const std::string& path) {
  // A stable name under /dev/dri/by-path is accepted too.
  const auto is_named = [&](const drm::RenderNode& node) {
    struct stat given{};
    struct stat known{};
    return path == node.path || (path.starts_with("/dev/dri/") && ::stat(path.c_str(), &given) == 0 &&
                                 ::stat(node.path.c_str(), &known) == 0 && S_ISCHR(given.st_mode) &&
                                 given.st_rdev == known.st_rdev);
  };
  std::vector<VaGpu> gpus;
  std::string found;
  for (const drm::RenderNode& node : drm::render_nodes()) {
    found += (found.empty() ? "" : ", ") + node.path;
    if (path.empty() || is_named(node)) {
      if (auto gpu = VaGpu::open(node)) {
        gpus.push_back(std::move(*gpu));
      } else if (!path.empty()) {
        return fail(errc::device_unavailable, gpu.error().message, "/device");
      }
    }
  }
  if (!gpus.empty()) {
    return gpus;
  }
  if (path.empty()) {
    return fail(errc::engine_unavailable, "no GPU with a VA driver was found", "/engine");
  }
  return fail(
      errc::device_unavailable,
      fmt::format("'{}' is not a GPU here; {}", path, found.empty() ? "there is none" : "there is " + found),
      "/device");
}

bool has_entry_point(VADisplay display, VAProfile profile, VAEntrypoint entry_point) {
  std::vector<VAEntrypoint> all(std::max(vaMaxNumEntrypoints(display), 0));
  int count = 0;
  return vaQueryConfigEntrypoints(display, profile, all.data(), &count) == VA_STATUS_SUCCESS &&
         std::count(all.begin(), all.begin() + count, entry_point) > 0;
}

std::string element_codec(std::string_view codec) { return std::string{codec == "hevc" ? "h265" : codec}; }

std::string surface_caps(const FrameFormat& format) {
  return fmt::format("video/x-raw(memory:VAMemory),format={},width={},height={},pixel-aspect-ratio=1/1",
                     gst_video_format_to_string(format.pixels), format.width, format.height);
}

}  // namespace tidepool::pipeline::vaapi
