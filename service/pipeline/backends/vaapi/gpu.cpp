#include "service/pipeline/backends/vaapi/gpu.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include <fmt/format.h>
#include <sys/stat.h>

namespace tidepool::pipeline {

Result<Gpu> Gpu::open(const drm::RenderNode& node) {
  return gst::VaDisplay::open(node.path).map([&](gst::VaDisplay display) {
    const std::string own = "va" + std::filesystem::path{node.path}.filename().string();
    const bool has_own = is_installed(own + "postproc") || is_installed(own + "h264dec");
    VaDriver driver = VaDriver::of(display.native());
    return Gpu{node, drm::domain_of(node.path), std::move(driver), std::move(display), has_own ? own : "va"};
  });
}

Bytes Gpu::surface_bytes(std::uint32_t width, std::uint32_t height, std::uint32_t bit_depth) const {
  return gst::va_surface_bytes(surface_format(bit_depth), width, height, domain);
}

Result<std::vector<Gpu>> open_gpus(const std::string& path) {
  // A stable name under /dev/dri/by-path will do too.
  const auto names = [&](const drm::RenderNode& node) {
    struct stat given{};
    struct stat known{};
    return path == node.path || (path.starts_with("/dev/dri/") && ::stat(path.c_str(), &given) == 0 &&
                                 ::stat(node.path.c_str(), &known) == 0 && S_ISCHR(given.st_mode) &&
                                 given.st_rdev == known.st_rdev);
  };
  std::vector<Gpu> gpus;
  std::string found;
  for (const drm::RenderNode& node : drm::render_nodes()) {
    found += (found.empty() ? "" : ", ") + node.path;
    if (path.empty() || names(node)) {
      if (auto gpu = Gpu::open(node)) {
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

GstVideoFormat surface_format(std::uint32_t bit_depth) {
  return bit_depth > 8 ? GST_VIDEO_FORMAT_P010_10LE : GST_VIDEO_FORMAT_NV12;
}

std::string element_codec(std::string_view codec) { return std::string{codec == "hevc" ? "h265" : codec}; }

std::string surface_caps(const Picture& picture) {
  return fmt::format("video/x-raw(memory:VAMemory),format={},width={},height={},pixel-aspect-ratio=1/1",
                     gst_video_format_to_string(surface_format(picture.bit_depth)), picture.width,
                     picture.height);
}

std::uint32_t target_usage(Speed speed) {
  constexpr std::array<std::uint32_t, 10> usages{7, 7, 7, 6, 5, 4, 3, 2, 1, 1};
  return usages.at(static_cast<std::size_t>(speed));
}

std::uint32_t target_usage(Speed speed, const VaDriver& driver) {
  if (!driver.mesa) {
    return target_usage(speed);
  }
  // Bit 0 marks a choice as valid, and the next two name a preset. Mesa's fastest preset needs a value
  // outside 1 to 7, which GStreamer's encoders do not take.
  constexpr std::uint32_t balanced = 1;
  constexpr std::uint32_t quality = 2;
  constexpr std::uint32_t high_quality = 3;
  const std::uint32_t slow_preset = speed < Speed::veryslow ? quality : high_quality;
  return (speed <= Speed::medium ? balanced : slow_preset) << 1U | 1U;
}

Result<> check_gpu_settings(const VideoSettings& video) {
  if (video.threads) {
    return refuse("threads", "a GPU's encoder has no threads to set");
  }
  if (video.quality && *video.quality != std::floor(*video.quality)) {
    return refuse("quality",
                  fmt::format("a GPU's encoder takes a whole number for quality, not {}", *video.quality));
  }
  if (video.codec == Codec::h264 && video.bit_depth > 8U) {
    return refuse("bit_depth", "a GPU encodes H.264 at 8 bits only");
  }
  return {};
}

}  // namespace tidepool::pipeline
