#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <va/va.h>

#include "pool/backends/drm/usage.h"
#include "service/pipeline/backends/vaapi/vaapi.h"

namespace tidepool::pipeline::vaapi {
namespace {

struct DecodeProfile {
  VAProfile profile;
  const char* codec;
  std::uint32_t bit_depth;
};

/// A codec's 10-bit profile must follow its 8-bit one.
constexpr std::array profiles{
    DecodeProfile{VAProfileH264High, "h264", 8},     DecodeProfile{VAProfileHEVCMain, "hevc", 8},
    DecodeProfile{VAProfileHEVCMain10, "hevc", 10},  DecodeProfile{VAProfileAV1Profile0, "av1", 10},
    DecodeProfile{VAProfileVP9Profile0, "vp9", 8},   DecodeProfile{VAProfileVP9Profile2, "vp9", 10},
    DecodeProfile{VAProfileVP8Version0_3, "vp8", 8}, DecodeProfile{VAProfileMPEG2Main, "mpeg2", 8},
};

std::vector<Device::Decoder> decoders_of(const VaGpu& gpu) {
  std::vector<Device::Decoder> decoders;
  for (const DecodeProfile& entry : profiles) {
    if (has_entry_point(gpu.display.native(), entry.profile, VAEntrypointVLD) &&
        is_installed(gpu.element(element_codec(entry.codec) + "dec"))) {
      std::erase_if(decoders,
                    [&](const Device::Decoder& shallower) { return shallower.codec == entry.codec; });
      decoders.push_back({entry.codec, entry.bit_depth});
    }
  }
  return decoders;
}

/// Adds the encoder to the list if it works. Fails if the probe could not run, since nothing is known then.
Result<> probe_encoder(const VaGpu& gpu, const VaapiEngine& engine, Codec codec, bool low_power,
                       std::vector<Device::Encoder>& encoders) {
  Result<> outcome;
  const auto works = [&](std::uint32_t bit_depth, std::uint32_t lookahead) {
    const Rendition trial{.settings = {.codec = codec,
                                       .bitrate_kbps = 3000,
                                       .lookahead = lookahead,
                                       .b_frames = 0,
                                       .low_power = low_power},
                          .picture = {1280, 720, bit_depth, default_frame_rate}};
    const auto probed = engine.plan_encoder(gpu, EncoderConfig::of(trial));
    if (!probed && probed.error().retryable) {
      outcome = fail(probed.error());
    }
    return probed.has_value();
  };
  if (works(8, 0)) {
    encoders.push_back({engine.engine, codec, low_power, works(10, 0) ? 10U : 8U, works(8, 10)});
  }
  return outcome;
}

Result<Device> describe_device(const drm::RenderNode& node) {
  Device device{node.path, node.vendor == 0 ? "" : fmt::format("{:04x}:{:04x}", node.vendor, node.device)};
  device.memory = drm::local_memory(node.path);
  const auto gpu = VaGpu::open(node);
  if (!gpu) {
    device.problem = gpu.error().message;
    return device;
  }
  device.driver = gpu->driver.vendor;
  device.usage_observable = drm::observed_usage(node.path).has_value();
  device.decoders = decoders_of(*gpu);
  for (const VaapiEngine& engine : engines) {
    for (const Codec codec : {Codec::h264, Codec::hevc, Codec::av1, Codec::vp9}) {
      for (const bool low_power : {false, true}) {
        if (auto probed = probe_encoder(*gpu, engine, codec, low_power, device.encoders); !probed) {
          return fail(std::move(probed.error()));
        }
      }
    }
  }
  return device;
}

}  // namespace

Result<std::vector<Device>> devices() {
  std::vector<Device> listed;
  for (const drm::RenderNode& node : drm::render_nodes()) {
    auto device = describe_device(node);
    if (!device) {
      return fail(std::move(device.error()));
    }
    listed.push_back(std::move(*device));
  }
  return listed;
}

}  // namespace tidepool::pipeline::vaapi
