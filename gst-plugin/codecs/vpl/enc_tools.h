#pragma once

#include <array>
#include <cstdint>

#include <tidepool/pool/error.h>
#include <vpl/mfxstructures.h>

#include "gst-plugin/support/vpl_encoder.h"

// EncTools is the oneVPL runtime's lookahead for all encoders except the older H.264 one. It encodes a
// downscaled copy of each frame in advance, as low-power HEVC, and a rate control on the CPU uses the coded
// sizes.
namespace tidepool::gst::vpl {

/// The extension buffer that selects EncTools' features. The runtime does not install its header
/// (mfxenctools.h), but the layout is the same from version 22.6 to 26.3.
///
/// By default the runtime also enables scene analysis. Distributions build it without that (MFX_ENABLE_AENC),
/// and it then fails to start. This configuration therefore enables only the lookahead and its rate control.
struct EncToolsConfig {
  static constexpr mfxU32 id = MFX_MAKEFOURCC('E', 'T', 'C', 'F');

  EncToolsConfig() { adaptive_tools.fill(MFX_CODINGOPTION_OFF); }

  mfxExtBuffer Header{};
  mfxU16 version = 0;
  std::array<mfxU16, 10> adaptive_tools{};
  mfxU16 lookahead_hints = MFX_CODINGOPTION_ON;
  mfxU16 rate_control = MFX_CODINGOPTION_ON;
  std::array<mfxU16, 20> reserved{};
};
static_assert(sizeof(EncToolsConfig) == 76);

/// Returns the requested number of B-frames, or else the most that EncTools supports with the other settings,
/// up to the runtime's default. The number must be explicit, because otherwise the runtime drops the
/// lookahead before it chooses one.
[[nodiscard]] std::uint32_t enc_tools_b_frames(const VplSettings& settings);

/// Fails with `unsupported_setting`, naming the setting in `field`, if EncTools would not look ahead.
[[nodiscard]] Result<> check_enc_tools(const VplSettings& settings, mfxVersion api);

}  // namespace tidepool::gst::vpl
