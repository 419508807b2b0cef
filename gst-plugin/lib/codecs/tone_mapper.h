#pragma once

#include <cstdint>
#include <vector>

#include <gst/video/video.h>
#include <tidepool/pool/bytes.h>
#include <tidepool/pool/error.h>

namespace tidepool::codecs {

/// The most that a tone mapper takes beyond `filter_library_bytes`, whatever the size of the frames.
inline constexpr Bytes tone_mapper_bytes = mib(4);

/// Makes 8-bit BT.709 of `I420_10LE` in any colour. libavfilter converts a lattice of colours once, and
/// frames are interpolated in the table that this gives.
class ToneMapper {
 public:
  /// `caps` are those of `from`, and may carry HDR metadata. Only PQ and HLG get a tone curve.
  [[nodiscard]] static Result<ToneMapper> create(const GstVideoInfo& from, const GstCaps* caps);

  /// `to` is `I420` of the same size.
  void convert(const GstVideoFrame& from, GstVideoFrame& to) const;

 private:
  ToneMapper() = default;

  /// By Cb, then Cr, then Y', in sixteenths of an 8-bit level. The second has Cb in its low half and Cr in
  /// its high.
  std::vector<std::uint16_t> luma_;
  std::vector<std::uint32_t> chroma_;
};

}  // namespace tidepool::codecs
