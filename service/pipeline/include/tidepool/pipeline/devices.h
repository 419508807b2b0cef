#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <tidepool/pipeline/errors.h>
#include <tidepool/pipeline/job.h>

namespace tidepool {

/// A GPU, and what the engines can do on it.
struct Device {
  struct Decoder {
    /// As in `VideoTrack::codec`.
    std::string codec;
    std::uint32_t max_bit_depth = 8;
  };

  /// One for each engine, codec and mode that works.
  struct Encoder {
    Engine engine = Engine::va;
    Codec codec = Codec::h264;
    bool low_power = false;
    std::uint32_t max_bit_depth = 8;
    /// Whether it takes a `lookahead` above zero.
    bool lookahead = false;
  };

  /// The render node, such as `/dev/dri/renderD128`, or an NVIDIA GPU's UUID. `Job::device` takes it, and it
  /// names the GPU's `Domain`.
  std::string path;
  /// As `8086:9a49`; empty for a GPU that is not on PCI.
  std::string pci_id;
  /// The VA driver's description of itself, or an NVIDIA GPU's name and its driver's version.
  std::string driver;
  /// The GPU's own memory. Empty for an integrated GPU, which uses the host's.
  std::optional<Bytes> memory;
  /// Whether the kernel or the driver says how much memory a process has on it.
  bool usage_observable = false;
  std::vector<Decoder> decoders;
  std::vector<Encoder> encoders;
  /// Why it cannot be used; empty when it can.
  std::string problem;
};

/// The GPUs of the kinds that this build has engines for. One that cannot be used is listed with its
/// `problem`; the call fails only when a retry can help, as when a GPU is busy. It tries each encoder on a
/// few small frames, so it blocks for some seconds. Thread-safe.
[[nodiscard]] Result<std::vector<Device>> list_devices();

}  // namespace tidepool
