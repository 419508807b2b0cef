#pragma once

#include <vector>

#include <tidepool/pool/error.h>
#include <vpl/mfxstructures.h>

#include "gst-plugin/codecs/vpl/enc_tools.h"
#include "gst-plugin/support/vpl_encoder.h"

namespace tidepool::gst::vpl {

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
  mfxExtVideoSignalInfo signal_{};
  mfxExtAV1BitstreamParam av1_{};
  mfxExtVP9Param vp9_{};
  EncToolsConfig tools_;
  std::vector<mfxExtBuffer*> extensions_;
};

}  // namespace tidepool::gst::vpl
