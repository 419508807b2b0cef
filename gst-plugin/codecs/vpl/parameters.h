#pragma once

#include <vector>

#include <tidepool/pool/error.h>
#include <vpl/mfxstructures.h>

#include "gst-plugin/codecs/vpl/enc_tools.h"
#include "gst-plugin/codecs/vpl/settings.h"

namespace tidepool::gst::vpl {

/// The refusal for a lookahead that the runtime drops.
[[nodiscard]] tl::unexpected<Error> no_lookahead();

/// NV12 or P010, as the runtime describes it.
[[nodiscard]] mfxFrameInfo frame_info(const GstVideoInfo& format);

/// Settings in the runtime's form. It points into itself, so it stays where it is made.
class Parameters {
 public:
  Parameters(const Settings& settings, const GstVideoInfo& format);
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;

  [[nodiscard]] mfxVideoParam* get() { return &video_; }

  /// The settings as the runtime has filled them in. It corrects what it cannot honour without failing, so
  /// this fails with `unsupported_setting` if one that was given has changed; `field` is then the setting's
  /// name.
  [[nodiscard]] Result<Settings> read_back() const;

  /// Room for one coded frame, once the runtime has filled the settings in.
  [[nodiscard]] Bytes coded_frame_bytes() const;

 private:
  void set_rate_control(const GstVideoInfo& format);
  void set_enc_tools();
  void set_colour(const GstVideoColorimetry& colour);
  template <class Extension>
  void attach(Extension& extension, mfxU32 id);

  const Settings asked_;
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
