#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <tidepool/pool/error.h>
#include <vpl/mfxstructures.h>

#include "gst-plugin/support/vpl_encoder.h"

namespace tidepool::gst::vpl {

/// EncTools is the oneVPL runtime's lookahead for all encoders except the older H.264 one. It encodes a
/// downscaled copy of each frame in advance, as low-power HEVC, and a rate control on the CPU uses the coded
/// sizes.
///
/// This is the extension buffer that selects EncTools' features. The runtime does not install its header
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

/// Fails with `unsupported_setting`, naming the setting in `field`, if EncTools would not look ahead.
[[nodiscard]] Result<> check_enc_tools(const VplSettings& settings, mfxVersion api);

/// The error for a lookahead that the runtime has dropped.
[[nodiscard]] tl::unexpected<Error> no_lookahead();

/// Describes NV12 or P010 frames to the runtime.
[[nodiscard]] mfxFrameInfo frame_info(const GstVideoInfo& format);

/// Encoder settings as an mfxVideoParam with its extension buffers. It holds pointers to its own members, so
/// it cannot be copied or moved.
class VplParameters {
 public:
  VplParameters(const VplSettings& settings, const GstVideoInfo& format);
  VplParameters(const VplParameters&) = delete;
  VplParameters& operator=(const VplParameters&) = delete;

  [[nodiscard]] mfxVideoParam* get() { return &video_; }

  /// Returns the settings as the runtime has filled them in. The runtime silently corrects what it cannot
  /// honour, so this fails with `unsupported_setting` if a requested value has changed. `field` then names
  /// the setting.
  [[nodiscard]] Result<VplSettings> read_back() const;

  /// The buffer size for one coded frame. Call it after the runtime has filled in the settings.
  [[nodiscard]] Bytes coded_frame_bytes() const;

 private:
  void set_rate_control(const GstVideoInfo& format);
  void set_enc_tools();
  void set_colour(const GstVideoColorimetry& colour);
  template <class Extension>
  void attach(Extension& extension, mfxU32 id);

  const VplSettings requested_;
  mfxU16 rate_method_ = 0;
  mfxVideoParam video_{};
  mfxExtCodingOption2 options_{};
  mfxExtCodingOption3 qvbr_{};
  mfxExtVideoSignalInfo signal_{};
  mfxExtAV1BitstreamParam av1_{};
  mfxExtVP9Param vp9_{};
  EncToolsConfig tools_;
  std::vector<mfxExtBuffer*> extensions_;
};

}  // namespace tidepool::gst::vpl
