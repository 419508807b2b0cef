#pragma once

#include <cstdint>
#include <span>

#include "pool/backends/nvdec/capability.h"

namespace tidepool::nvdec {

/// Whether a coded frame starts with an SPS that crops at the left or the top. NVDEC's parser does not report
/// this: with driver 580, such pictures come out uncropped.
[[nodiscard]] bool crops_left_or_top(const NvdecCodec& codec, std::span<const std::uint8_t> frame);

/// The `unsupported_setting` error for such a stream.
[[nodiscard]] Result<> unsupported_crop_error();

}  // namespace tidepool::nvdec
