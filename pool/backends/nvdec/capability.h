#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tidepool/cuda/context.h>

namespace tidepool::nvdec {

struct Size {
  std::uint32_t width = 0;
  std::uint32_t height = 0;

  bool operator==(const Size&) const = default;
};

struct Codec {
  /// `h264`, `hevc`, `vp9` and so on.
  std::string_view name;
  /// A `cudaVideoCodec`.
  int id = 0;
  /// Its pictures may be shown in another order than they are decoded in.
  bool reorders = false;
};

/// Null for one that is not decoded on any GPU.
[[nodiscard]] const Codec* codec_named(std::string_view name);

/// The 4:2:0 pictures of one codec and depth that a GPU decodes. The sizes are coded ones.
struct Capability {
  std::string codec;
  std::uint32_t bit_depth = 8;
  Size least;
  Size most;
  std::uint32_t most_macroblocks = 0;

  bool operator==(const Capability&) const = default;
};

/// Asks the driver, which takes about 10 ms for each depth of each codec. A codec's 10 bits follow its 8.
[[nodiscard]] Result<std::vector<Capability>> capabilities_of(const cuda::Context& context);
/// The same for one codec and depth: one entry or none.
[[nodiscard]] Result<std::vector<Capability>> capabilities_of(const cuda::Context& context,
                                                              const Codec& codec, std::uint32_t bit_depth);

/// Why such a stream cannot be decoded, as in `the GPU does not decode 10-bit h264`. Empty when it can.
[[nodiscard]] std::string obstacle(std::span<const Capability> capabilities, std::string_view codec,
                                   std::uint32_t bit_depth, Size size);

/// The size at which progressive pictures leave the GPU, when they must be at least `least`: half of `size`
/// or all of it. At exactly half, NVDEC's resize is the mean of four samples. At other ratios it is bilinear,
/// which blurs some rows and columns and aliases in others. An empty `least` keeps the size.
[[nodiscard]] Size download_size(Size size, Size least);

}  // namespace tidepool::nvdec
