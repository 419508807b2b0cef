#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <gst/video/video.h>

namespace tidepool::codecs {

/// Gives each 10-bit Y'CbCr colour an 8-bit one, by interpolation in a lattice and an ordered dither.
class ColourTable {
 public:
  /// Each axis has a point at every 16th code, and so at black and at neutral chroma in either range.
  static constexpr unsigned spacing = 16;
  static constexpr unsigned points = 65;
  static constexpr unsigned highest_code = 1023;

  /// One component of the results for every Y', in 16 bits.
  using Column = std::span<const std::uint16_t, points>;

  ColourTable();
  /// For the points with these places on the axes of Cb and Cr.
  void set(unsigned cb_point, unsigned cr_point, Column luma, Column cb, Column cr);

  /// From `I420_10LE` to `I420` of the same size. Four pixels go by the one chroma sample that they share.
  void convert(const GstVideoFrame& from, GstVideoFrame& to) const;

 private:
  /// By Cb, then Cr, then Y'. An entry has a point's value in its low half, and that of the next Y' in its
  /// high. They are sixteenths of a level, so that each stays in its half when both are weighted at once.
  std::vector<std::uint32_t> luma_;
  std::vector<std::uint32_t> cb_;
  std::vector<std::uint32_t> cr_;
};

}  // namespace tidepool::codecs
