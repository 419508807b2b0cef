#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "gst-plugin/codecs/lean/colour_table.h"
#include "gst-plugin/codecs/lean/libav.h"
#include "gst-plugin/support/filter_graph.h"

// With a peak of 1000 nits, reference white comes out at level 202. Hard edges between colours at the limit
// of BT.709 differ most from the filters' own output, because four pixels share a chroma sample and the
// lattice rounds off the clipping.
namespace tidepool::codecs {
namespace {

constexpr unsigned points = ColourTable::points;

/// BT.2408's reference white: the luminance in HDR that corresponds to SDR's white.
constexpr double white_nits = 203;
constexpr double default_peak_nits = 1000;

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
  return default_peak_nits;
}

bool is_hdr(const GstVideoColorimetry& colour) {
  return colour.transfer == GST_VIDEO_TRANSFER_SMPTE2084 ||
         colour.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
}

std::vector<FilterGraph::AvFilterSpec> filters_for(const GstVideoColorimetry& colour, const GstCaps* caps) {
  // `agamma=0` selects the exact gamma, which clips the negative components of colours outside BT.709. With
  // AVX-512, the approximate gamma of zimg 3.0 keeps them, which darkens those colours and the ones
  // interpolated from them.
  const FilterGraph::AvFilterSpec to_bt709{"zscale", "p=bt709:t=bt709:m=bt709:r=limited:agamma=0"};
  const FilterGraph::AvFilterSpec to_integers{"format", "yuv444p16le"};
  if (!is_hdr(colour)) {
    return {to_bt709, to_integers};
  }
  // zimg renders HLG for a 1000-nit display. The tone curve is undefined for a peak below reference white.
  const double brightest = colour.transfer == GST_VIDEO_TRANSFER_SMPTE2084 ? 10'000 : default_peak_nits;
  const double peak = std::clamp(peak_nits(caps), white_nits, brightest) / white_nits;
  return {{"zscale", fmt::format("t=linear:npl={}", white_nits)},
          {"format", "gbrpf32le"},
          {"zscale", "p=bt709"},
          {"tonemap", fmt::format("tonemap=mobius:desat=0:peak={}", peak)},
          to_bt709,
          to_integers};
}

std::uint16_t* row_of(const AVFrame& picture, int plane, unsigned row) {
  return reinterpret_cast<std::uint16_t*>(picture.data[plane] +
                                          std::ptrdiff_t{picture.linesize[plane]} * row);
}

/// Returns the lattice points that share one Cb as a picture, with Cr down and Y' across. Filtering the
/// lattice in slices keeps the filters' floating-point frames small.
AvPtr<AVFrame> lattice_slice(const GstVideoColorimetry& colour, unsigned cb) {
  auto slice = allocated(av_frame_alloc());
  slice->format = AV_PIX_FMT_YUV444P16LE;
  slice->width = slice->height = points;
  slice->pts = cb;
  if (av_frame_get_buffer(slice.get(), 0) < 0) {
    throw std::bad_alloc{};
  }
  // Unspecified values default to BT.2020 and PQ for HDR, and otherwise to BT.709. The matrix, primaries and
  // transfer use the same codes for "unspecified" and for BT.709.
  const auto stated = [](guint code, bool hdr, guint default_in_hdr) {
    return code != AVCOL_SPC_UNSPECIFIED ? code : hdr ? default_in_hdr : guint{AVCOL_SPC_BT709};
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

  const double gain = full ? 65535.0 / ColourTable::highest_code : 64;
  const auto deepened = [&](unsigned point, double origin) {
    return static_cast<std::uint16_t>(
        std::clamp(std::round((point * ColourTable::spacing - origin) * gain + origin * 64), 0.0, 65535.0));
  };
  constexpr double neutral = 512;
  for (unsigned cr = 0; cr < points; ++cr) {
    for (unsigned luma = 0; luma < points; ++luma) {
      row_of(*slice, 0, cr)[luma] = deepened(luma, 0);
    }
    std::fill_n(row_of(*slice, 1, cr), points, deepened(cb, neutral));
    std::fill_n(row_of(*slice, 2, cr), points, deepened(cr, neutral));
  }
  return slice;
}

}  // namespace

Result<ColourTable> tone_map(const GstVideoInfo& from, const GstCaps* caps) {
  const AvPtr<AVFrame> first = lattice_slice(from.colorimetry, 0);
  auto graph =
      FilterGraph::create({AV_PIX_FMT_YUV444P16LE, points, points, first->colorspace, first->color_range},
                          filters_for(from.colorimetry, caps));
  if (!graph) {
    return fail(std::move(graph.error()));
  }
  ColourTable table;
  for (unsigned cb = 0; cb < points; ++cb) {
    const auto slice =
        graph->send(lattice_slice(from.colorimetry, cb)).and_then([&] { return graph->receive(); });
    if (!slice || !*slice) {
      return slice ? fail(errc::codec_failed, "the filters gave no picture") : fail(slice.error());
    }
    for (unsigned cr = 0; cr < points; ++cr) {
      const auto row = [&](int plane) { return ColourTable::Column{row_of(**slice, plane, cr), points}; };
      table.set(cb, cr, row(0), row(1), row(2));
    }
  }
  return table;
}

}  // namespace tidepool::codecs
