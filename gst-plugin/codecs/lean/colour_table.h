#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <gst/video/video.h>
#include <tidepool/pool/error.h>

namespace tidepool::codecs {

/// A 3D lookup table from 10-bit to 8-bit Y'CbCr, with interpolation and ordered dithering.
class ColourTable {
 public:
  /// Each axis has a lattice point at every 16th code, so black and neutral chroma are exact in both ranges.
  static constexpr unsigned spacing = 16;
  static constexpr unsigned points = 65;
  static constexpr unsigned highest_code = 1023;

  /// The 16-bit values of one output component, for each lattice point on the Y' axis.
  using Column = std::span<const std::uint16_t, points>;

  ColourTable();
  /// Sets the output for all lattice points that have these Cb and Cr indices.
  void set(unsigned cb_point, unsigned cr_point, Column luma, Column cb, Column cr);

  /// Converts `I420_10LE` or `P010_10LE` to `I420` or `NV12` of the same size, on at most `threads` threads.
  /// Each 2x2 block of pixels is looked up with its one chroma sample.
  void convert(const GstVideoFrame& from, GstVideoFrame& to, std::uint32_t threads) const;

 private:
  /// Indexed by Cb, then Cr, then Y'. An entry holds a point's value in its low 16 bits and the next Y'
  /// point's in its high 16 bits. Values are in 1/16 of a level, so that one multiplication weights both
  /// halves without overflow.
  std::vector<std::uint32_t> luma_;
  /// Holds such an entry for Cb in its low half, and one for Cr in its high half.
  std::vector<std::uint64_t> chroma_;
};

/// Builds the table that converts frames like `from` to limited-range BT.709, by running its lattice points
/// through libavfilter. `caps` may carry HDR metadata. Only PQ and HLG get a tone curve.
[[nodiscard]] Result<ColourTable> tone_map(const GstVideoInfo& from, const GstCaps* caps);

}  // namespace tidepool::codecs
