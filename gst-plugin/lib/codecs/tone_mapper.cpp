#include "gst-plugin/lib/codecs/tone_mapper.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include <fmt/core.h>

#include "gst-plugin/lib/codecs/filter_graph.h"

namespace tidepool::codecs {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The lattice has a point at every 16th code, and so at black and at neutral chroma in either range.
constexpr unsigned spacing = 16;
constexpr unsigned points = 65;
constexpr unsigned highest_code = 1023;
constexpr unsigned next_cr = points;
constexpr unsigned next_cb = points * points;

/// BT.2408's reference white, which is where SDR's white belongs in HDR.
constexpr double white_nits = 203;
constexpr double usual_peak_nits = 1000;

double peak_nits(const GstCaps* caps) {
  GstVideoContentLightLevel level;
  if (gst_video_content_light_level_from_caps(&level, caps) != FALSE && level.max_content_light_level > 0) {
    return level.max_content_light_level;
  }
  GstVideoMasteringDisplayInfo display;
  if (gst_video_mastering_display_info_from_caps(&display, caps) != FALSE &&
      display.max_display_mastering_luminance > 0) {
    return display.max_display_mastering_luminance / 10'000.0;
  }
  return usual_peak_nits;
}

bool is_hdr(const GstVideoColorimetry& colour) {
  return colour.transfer == GST_VIDEO_TRANSFER_SMPTE2084 ||
         colour.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
}

std::vector<FilterGraph::Filter> filters_for(const GstVideoColorimetry& colour, const GstCaps* caps) {
  const FilterGraph::Filter to_bt709{"zscale", "p=bt709:t=bt709:m=bt709:r=limited"};
  const FilterGraph::Filter to_integers{"format", "yuv444p16le"};
  if (!is_hdr(colour)) {
    return {to_bt709, to_integers};
  }
  // zimg shows HLG on a display of 1000 nits. The curve is not defined for a peak below white.
  const double brightest = colour.transfer == GST_VIDEO_TRANSFER_SMPTE2084 ? 10'000 : usual_peak_nits;
  const double peak = std::clamp(peak_nits(caps), white_nits, brightest) / white_nits;
  return {{"zscale", fmt::format("t=linear:npl={}", white_nits)},
          {"format", "gbrpf32le"},
          {"zscale", "p=bt709"},
          {"tonemap", fmt::format("tonemap=mobius:desat=0:peak={}", peak)},
          to_bt709,
          to_integers};
}

template <class Sample>
Sample* row_of(const AVFrame& picture, int plane, unsigned row) {
  return reinterpret_cast<Sample*>(picture.data[plane] + std::ptrdiff_t{picture.linesize[plane]} * row);
}

template <class Sample>
Sample* row_of(const GstVideoFrame& frame, int plane, int row) {
  return reinterpret_cast<Sample*>(static_cast<guint8*>(frame.data[plane]) +
                                   std::ptrdiff_t{frame.info.stride[plane]} * row);
}

/// The points that share one Cb, with Cr down and Y' across. The lattice goes through in such slices, so that
/// the filters' frames of floats stay small.
AvOwned<AVFrame> lattice_slice(const GstVideoColorimetry& colour, unsigned cb) {
  auto slice = allocated(av_frame_alloc());
  slice->format = AV_PIX_FMT_YUV444P16LE;
  slice->width = slice->height = points;
  slice->pts = cb;
  if (av_frame_get_buffer(slice.get(), 0) < 0) {
    throw std::bad_alloc{};
  }
  // What is not stated is taken to be usual. The code for that, and for BT.709, is the same in all three
  // parts.
  const auto stated = [](guint code, bool hdr, guint usual_in_hdr) {
    return code != AVCOL_SPC_UNSPECIFIED ? code : hdr ? usual_in_hdr : guint{AVCOL_SPC_BT709};
  };
  const bool hdr = is_hdr(colour);
  const bool full = colour.range == GST_VIDEO_COLOR_RANGE_0_255;
  slice->color_range = full ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  slice->colorspace = static_cast<AVColorSpace>(
      stated(gst_video_color_matrix_to_iso(colour.matrix), hdr, AVCOL_SPC_BT2020_NCL));
  slice->color_primaries = static_cast<AVColorPrimaries>(
      stated(gst_video_color_primaries_to_iso(colour.primaries), hdr, AVCOL_PRI_BT2020));
  slice->color_trc = static_cast<AVColorTransferCharacteristic>(
      stated(gst_video_transfer_function_to_iso(colour.transfer), hdr, AVCOL_TRC_SMPTE2084));

  const double gain = full ? 65535.0 / highest_code : 64;
  const auto deepened = [&](unsigned point, double origin) {
    return static_cast<std::uint16_t>(
        std::clamp(std::round((point * spacing - origin) * gain + origin * 64), 0.0, 65535.0));
  };
  constexpr double neutral = 512;
  for (unsigned cr = 0; cr < points; ++cr) {
    for (unsigned luma = 0; luma < points; ++luma) {
      row_of<std::uint16_t>(*slice, 0, cr)[luma] = deepened(luma, 0);
    }
    std::fill_n(row_of<std::uint16_t>(*slice, 1, cr), points, deepened(cb, neutral));
    std::fill_n(row_of<std::uint16_t>(*slice, 2, cr), points, deepened(cr, neutral));
  }
  return slice;
}

/// The three columns of the lattice around one chroma, with weights that add up to `spacing`.
class Triangle {
 public:
  Triangle(unsigned cb, unsigned cr) : first_(cb / spacing * next_cb + cr / spacing * next_cr) {
    const unsigned more = std::max(cb % spacing, cr % spacing);
    const unsigned less = std::min(cb % spacing, cr % spacing);
    middle_ = more == cb % spacing ? next_cb : next_cr;
    weights_ = {spacing - more, more - less, less};
  }

  /// The entries at the points below and above `luma`, side by side in a `Pair`. Their values have 12 bits,
  /// so that each stays in its 16 when all are weighted at once.
  template <class Pair, class Entry>
  [[nodiscard]] Pair around(const Entry* table, unsigned luma) const {
    static_assert(sizeof(Pair) == 2 * sizeof(Entry));
    const auto pair = [at = table + first_ + luma / spacing](unsigned offset) {
      Pair both;
      std::memcpy(&both, at + offset, sizeof both);
      return both;
    };
    return pair(0) * weights_[0] + pair(middle_) * weights_[1] + pair(next_cb + next_cr) * weights_[2];
  }

 private:
  unsigned first_;
  unsigned middle_ = 0;
  std::array<unsigned, 3> weights_{};
};

/// Bayer's thresholds, in 4096ths of a level.
constexpr std::array<std::array<unsigned, 4>, 4> dither{
    {{128, 2176, 640, 2688}, {3200, 1152, 3712, 1664}, {896, 2944, 384, 2432}, {3968, 1920, 3456, 1408}}};

/// The 8-bit level at `luma` between two weighted entries, which are the low 16 bits of `below` and `above`.
guint8 level(std::uint64_t below, std::uint64_t above, unsigned luma, unsigned threshold) {
  const unsigned part = luma % spacing;
  return static_cast<guint8>((static_cast<std::uint16_t>(below) * (spacing - part) +
                              static_cast<std::uint16_t>(above) * part + threshold) >>
                             12);
}

}  // namespace

Result<ToneMapper> ToneMapper::create(const GstVideoInfo& from, const GstCaps* caps) {
  auto graph =
      FilterGraph::create(AV_PIX_FMT_YUV444P16LE, points, points, filters_for(from.colorimetry, caps));
  if (!graph) {
    return fail(std::move(graph.error()));
  }
  ToneMapper self;
  self.luma_.reserve(std::size_t{points} * next_cb);
  self.chroma_.reserve(std::size_t{points} * next_cb);
  for (unsigned cb = 0; cb < points; ++cb) {
    const auto slice =
        graph->send(lattice_slice(from.colorimetry, cb)).and_then([&] { return graph->receive(); });
    if (!slice || !*slice) {
      return slice ? fail(errc::codec_failed, "the filters gave no picture") : fail(slice.error());
    }
    for (unsigned cr = 0; cr < points; ++cr) {
      for (unsigned luma = 0; luma < points; ++luma) {
        const auto entry = [&](int plane) {
          return std::min((row_of<const std::uint16_t>(**slice, plane, cr)[luma] + 8U) / 16, 255U * 16);
        };
        self.luma_.push_back(static_cast<std::uint16_t>(entry(0)));
        self.chroma_.push_back(entry(1) | entry(2) << 16);
      }
    }
  }
  return self;
}

void ToneMapper::convert(const GstVideoFrame& from, GstVideoFrame& to) const {
  const int width = from.info.width;
  const int height = from.info.height;
  const std::uint16_t* luma_table = luma_.data();
  const std::uint32_t* chroma_table = chroma_.data();
  const auto code = [](std::uint16_t sample) { return std::min<unsigned>(sample, highest_code); };
  // Each turn takes one chroma sample and its four pixels. At an odd edge, the last row or column counts
  // twice.
  for (int row = 0; 2 * row < height; ++row) {
    const int lower = std::min(2 * row + 1, height - 1);
    const auto* upper_in = row_of<const std::uint16_t>(from, 0, 2 * row);
    const auto* lower_in = row_of<const std::uint16_t>(from, 0, lower);
    const auto* cb_in = row_of<const std::uint16_t>(from, 1, row);
    const auto* cr_in = row_of<const std::uint16_t>(from, 2, row);
    auto* upper_out = row_of<guint8>(to, 0, 2 * row);
    auto* lower_out = row_of<guint8>(to, 0, lower);
    auto* cb_out = row_of<guint8>(to, 1, row);
    auto* cr_out = row_of<guint8>(to, 2, row);
    const auto& upper_dither = dither[2 * row % 4];
    const auto& lower_dither = dither[lower % 4];
    const auto& chroma_dither = dither[row % 4];
    for (int column = 0; 2 * column < width; ++column) {
      const Triangle triangle{code(cb_in[column]), code(cr_in[column])};
      const auto map_pixel = [&](const std::uint16_t* in, guint8* out, const auto& thresholds, unsigned x) {
        const unsigned luma = code(in[x]);
        const auto pair = triangle.around<std::uint32_t>(luma_table, luma);
        out[x] = level(pair, pair >> 16, luma, thresholds[x % 4]);
        return luma;
      };
      const int left = 2 * column;
      const int right = std::min(left + 1, width - 1);
      const unsigned mean = (map_pixel(upper_in, upper_out, upper_dither, left) +
                             map_pixel(upper_in, upper_out, upper_dither, right) +
                             map_pixel(lower_in, lower_out, lower_dither, left) +
                             map_pixel(lower_in, lower_out, lower_dither, right) + 2) /
                            4;
      const auto pairs = triangle.around<std::uint64_t>(chroma_table, mean);
      cb_out[column] = level(pairs, pairs >> 32, mean, chroma_dither[column % 4]);
      cr_out[column] = level(pairs >> 16, pairs >> 48, mean, chroma_dither[column % 4]);
    }
  }
}

}  // namespace tidepool::codecs
