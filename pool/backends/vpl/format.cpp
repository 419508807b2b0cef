#include "pool/backends/vpl/format.h"

#include <algorithm>
#include <array>

#include "pool/backends/va/surface_size.h"

namespace tidepool::vpl {
namespace {

using enum SurfaceFormat::Packing;
using va::tile_rows;

// Where components share a word, as in Y410 and A2RGB10, each pointer is to that word.
constexpr auto formats = std::to_array<SurfaceFormat>({
    {MFX_FOURCC_NV12, VA_FOURCC_NV12, VA_RT_FORMAT_YUV420, 1, semi_planar, {0, 0, 1}},
    {MFX_FOURCC_P010, VA_FOURCC_P010, VA_RT_FORMAT_YUV420_10, 2, semi_planar, {0, 0, 2}},
    {MFX_FOURCC_P016, VA_FOURCC_P016, VA_RT_FORMAT_YUV420_12, 2, semi_planar, {0, 0, 2}},
    {MFX_FOURCC_YUY2, VA_FOURCC_YUY2, VA_RT_FORMAT_YUV422, 2, packed_yuv, {0, 1, 3}},
    {MFX_FOURCC_UYVY, VA_FOURCC_UYVY, VA_RT_FORMAT_YUV422, 2, packed_yuv, {1, 0, 2}},
    {MFX_FOURCC_Y210, VA_FOURCC_Y210, VA_RT_FORMAT_YUV422_10, 4, packed_yuv, {0, 2, 6}},
    {MFX_FOURCC_Y216, VA_FOURCC_Y216, VA_RT_FORMAT_YUV422_12, 4, packed_yuv, {0, 2, 6}},
    {MFX_FOURCC_AYUV, VA_FOURCC_AYUV, VA_RT_FORMAT_YUV444, 4, packed_yuv, {2, 1, 0, 3}},
    {MFX_FOURCC_Y410, VA_FOURCC_Y410, VA_RT_FORMAT_YUV444_10, 4, packed_yuv, {}},
    {MFX_FOURCC_Y416, VA_FOURCC_Y416, VA_RT_FORMAT_YUV444_12, 8, packed_yuv, {2, 0, 4, 6}},
    {MFX_FOURCC_RGB4, VA_FOURCC_ARGB, VA_RT_FORMAT_RGB32, 4, rgb, {2, 1, 0, 3}},
    {MFX_FOURCC_BGR4, VA_FOURCC_ABGR, VA_RT_FORMAT_RGB32, 4, rgb, {0, 1, 2, 3}},
    {MFX_FOURCC_A2RGB10, VA_FOURCC_A2R10G10B10, VA_RT_FORMAT_RGB32_10, 4, rgb, {0, 0, 0, 0}},
});

}  // namespace

const SurfaceFormat* SurfaceFormat::find(mfxU32 fourcc) {
  const auto* found = std::ranges::find(formats, fourcc, &SurfaceFormat::fourcc);
  return found == formats.end() ? nullptr : found;
}

Bytes SurfaceFormat::surface_bytes(std::uint32_t width, std::uint32_t height, const Domain& gpu) const {
  const Bytes row = Bytes{width} * pixel_bytes;
  if (packing == semi_planar) {
    return va::surface_bytes(std::array{va::PlaneExtent{row, height}, va::PlaneExtent{row, (height + 1) / 2}},
                             gpu);
  }
  if (packing == rgb) {  // iHD 23.1 does not tile these.
    return va::size_class(row.rounded_up(Bytes{gpu.is_integrated() ? 64U : 128U}) * height);
  }
  // iHD gives packed YUV a spare row of tiles, and on an integrated GPU an even number of tile rows.
  const std::uint32_t unit = gpu.is_integrated() ? 2 * tile_rows : tile_rows;
  return va::surface_bytes(std::array{va::PlaneExtent{row, (height + tile_rows + unit - 1) / unit * unit}},
                           gpu);
}

void SurfaceFormat::point_at(const VAImage& image, mfxU8* pixels, mfxFrameData& data) const {
  mfxU8* first = pixels + image.offsets[0];
  mfxU8* chroma = packing == semi_planar ? pixels + image.offsets[1] : first;
  data.Y = first + offsets.y_or_r;
  data.U = chroma + offsets.u_or_g;
  data.V = chroma + offsets.v_or_b;
  data.A = offsets.alpha ? first + *offsets.alpha : nullptr;
  data.PitchHigh = static_cast<mfxU16>(image.pitches[0] >> 16);
  data.PitchLow = static_cast<mfxU16>(image.pitches[0]);
}

}  // namespace tidepool::vpl
