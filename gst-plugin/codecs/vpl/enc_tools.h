#pragma once

#include <array>
#include <cstdint>

#include <tidepool/pool/error.h>
#include <vpl/mfxstructures.h>

#include "gst-plugin/codecs/vpl/settings.h"

// EncTools is the runtime's lookahead for every encoder but the older H.264 one. It encodes a small copy of
// each frame ahead of time, as HEVC in low-power mode, and a rate control on the CPU goes by the sizes.
namespace tidepool::gst::vpl {

/// The extension buffer that chooses among the tools. The runtime does not install the header that declares
/// it (mfxenctools.h); the layout is the same from version 22.6 to 26.3.
///
/// Left to itself the runtime also switches on tools that analyse scenes. Distributions build it without them
/// (MFX_ENABLE_AENC), and it then fails to start. So this asks for the lookahead and its rate control alone.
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

/// The B-frames that were asked for, or else as many as EncTools can have with the other settings, up to the
/// runtime's own default. Given no number, the runtime drops the lookahead before it chooses one.
[[nodiscard]] std::uint32_t enc_tools_b_frames(const Settings& settings);

/// Fails with `unsupported_setting`, and the name of the setting, where EncTools would have no lookahead.
[[nodiscard]] Result<> check_enc_tools(const Settings& settings, mfxVersion api);

}  // namespace tidepool::gst::vpl
