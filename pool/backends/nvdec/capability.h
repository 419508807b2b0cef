#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tidepool/cuda/context.h>

// NVDEC's own reduction to 8 bits is not used: it mostly rounds where leanconvert dithers, and saves no
// pass.
namespace tidepool::nvdec {

struct Size {
  std::uint32_t width = 0;
  std::uint32_t height = 0;

  bool operator==(const Size&) const = default;
};

struct NvdecCodec {
  /// `h264`, `hevc`, `vp9` and so on.
  std::string_view name;
  /// A `cudaVideoCodec`.
  int id = 0;
  /// The codec's display order may differ from its decoding order.
  bool reorders = false;
};

/// Returns null for a codec that Tidepool does not decode with NVDEC.
[[nodiscard]] const NvdecCodec* codec_named(std::string_view name);

/// The coded sizes at which a GPU decodes 4:2:0 video of one codec and bit depth.
struct Capability {
  std::string codec;
  std::uint32_t bit_depth = 8;
  Size least;
  Size most;
  std::uint32_t most_macroblocks = 0;

  bool operator==(const Capability&) const = default;
};

/// Queries the driver, which takes about 10 ms for each depth of each codec. A codec's 10-bit entry follows
/// its 8-bit entry.
[[nodiscard]] Result<std::vector<Capability>> capabilities_of(const cuda::Context& context);
/// Queries one codec and depth, and returns one entry or none.
[[nodiscard]] Result<std::vector<Capability>> capabilities_of(const cuda::Context& context,
                                                              const NvdecCodec& codec,
                                                              std::uint32_t bit_depth);

/// Why such a stream cannot be decoded, as in `the GPU does not decode 10-bit h264`. Empty when it can.
[[nodiscard]] std::string why_unsupported(std::span<const Capability> capabilities, std::string_view codec,
                                          std::uint32_t bit_depth, Size size);

/// The size at which progressive pictures are downloaded: half of `size` if that is still at least `least`,
/// and otherwise `size`. At exactly half, NVDEC's resize averages four samples. At other ratios it is
/// bilinear, which blurs some rows and columns and aliases others. An empty `least` keeps the size.
[[nodiscard]] Size download_size(Size size, Size least);

}  // namespace tidepool::nvdec
