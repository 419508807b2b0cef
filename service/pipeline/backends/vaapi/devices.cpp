#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <va/va.h>

#include "pool/backends/drm/usage.h"
#include "service/pipeline/backends/vaapi/family.h"

namespace tidepool::pipeline {
namespace {

struct Profile {
  VAProfile profile;
  const char* codec;
  std::uint32_t bit_depth;
};

/// A codec's deeper profile follows its plain one.
constexpr std::array profiles{
    Profile{VAProfileH264High, "h264", 8},     Profile{VAProfileHEVCMain, "hevc", 8},
    Profile{VAProfileHEVCMain10, "hevc", 10},  Profile{VAProfileAV1Profile0, "av1", 10},
    Profile{VAProfileVP9Profile0, "vp9", 8},   Profile{VAProfileVP9Profile2, "vp9", 10},
    Profile{VAProfileVP8Version0_3, "vp8", 8}, Profile{VAProfileMPEG2Main, "mpeg2", 8},
};

std::vector<Device::Decoder> decoders_of(const Gpu& gpu) {
  std::vector<Device::Decoder> decoders;
  for (const Profile& entry : profiles) {
    if (has_entry_point(gpu.display.native(), entry.profile, VAEntrypointVLD) &&
        is_installed(gpu.element(element_codec(entry.codec) + "dec"))) {
      std::erase_if(decoders,
                    [&](const Device::Decoder& shallower) { return shallower.codec == entry.codec; });
      decoders.push_back({entry.codec, entry.bit_depth});
    }
  }
  return decoders;
}

/// Adds the encoder if it works. Fails when the trial itself did, so that nothing is known.
Result<> try_encoder(const Gpu& gpu, const GpuEngine& engine, Codec codec, bool low_power,
                     std::vector<Device::Encoder>& encoders) {
  Result<> outcome;
  const auto works = [&](std::uint32_t bit_depth, std::uint32_t lookahead) {
    const Picture picture{1280, 720, bit_depth, default_frame_rate};
    const auto tried = engine.encoder(gpu, picture,
                                      {.codec = codec,
                                       .width = picture.width,
                                       .height = picture.height,
                                       .bit_depth = bit_depth,
                                       .bitrate_kbps = 3000,
                                       .lookahead = lookahead,
                                       .b_frames = 0,
                                       .low_power = low_power});
    if (!tried && tried.error().retryable) {
      outcome = fail(tried.error());
    }
    return tried.has_value();
  };
  if (works(8, 0)) {
    encoders.push_back({engine.engine, codec, low_power, works(10, 0) ? 10U : 8U, works(8, 10)});
  }
  return outcome;
}

Result<Device> describe_device(const drm::RenderNode& node) {
  Device device{node.path, node.vendor == 0 ? "" : fmt::format("{:04x}:{:04x}", node.vendor, node.device)};
  device.memory = drm::local_memory(node.path);
  const auto gpu = Gpu::open(node);
  if (!gpu) {
    device.problem = gpu.error().message;
    return device;
  }
  device.driver = gpu->driver.vendor;
  device.usage_observable = drm::observed_usage(node.path).has_value();
  device.decoders = decoders_of(*gpu);
  for (const GpuEngine& engine : vaapi_engines()) {
    for (const Codec codec : {Codec::h264, Codec::hevc, Codec::av1, Codec::vp9}) {
      for (const bool low_power : {false, true}) {
        if (auto tried = try_encoder(*gpu, engine, codec, low_power, device.encoders); !tried) {
          return fail(std::move(tried.error()));
        }
      }
    }
  }
  return device;
}

}  // namespace

Result<std::vector<Device>> vaapi_devices() {
  std::vector<Device> devices;
  for (const drm::RenderNode& node : drm::render_nodes()) {
    auto device = describe_device(node);
    if (!device) {
      return fail(std::move(device.error()));
    }
    devices.push_back(std::move(*device));
  }
  return devices;
}

}  // namespace tidepool::pipeline
