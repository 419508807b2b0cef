#pragma once

#include <cstdint>
#include <span>

#include "pool/backends/nvdec/capability.h"

namespace tidepool::nvdec {

/// Whether a coded frame starts with a sequence header that crops at the left or the top. NVDEC's parser
/// cannot be asked: with driver 580 such pictures come out uncropped.
[[nodiscard]] bool crops_at_corner(const Codec& codec, std::span<const std::uint8_t> frame);

/// `unsupported_setting`, for such a stream.
[[nodiscard]] Result<> refuse_corner_crop();

}  // namespace tidepool::nvdec
