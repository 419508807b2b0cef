#include "pool/backends/vpl/frame_spec.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>

#include <fmt/format.h>
#include <tidepool/vpl/frame_allocator.h>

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

// The runtime gives a coded buffer's size as a width and height, at 400 bytes for each macroblock.
constexpr std::uint64_t coded_macroblock_bytes = 400;

std::uint64_t macroblocks(std::uint32_t pixels) { return (std::uint64_t{pixels} + 31) / 32 * 2; }

std::string fourcc_text(mfxU32 fourcc) {
  std::string text;
  for (; fourcc != 0; fourcc >>= 8) {
    const auto letter = static_cast<unsigned char>(fourcc);
    text += std::isprint(letter) != 0 ? static_cast<char>(letter) : '?';
  }
  return text;
}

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

Result<VplFrameSpec> VplFrameSpec::of(const mfxFrameAllocRequest& request, const Domain& gpu) {
  const mfxFrameInfo& info = request.Info;
  if ((request.Type & MFX_MEMTYPE_SYSTEM_MEMORY) != 0) {
    return fail(errc::unsupported_frames,
                "the request is for system memory, and the allocator has VA surfaces");
  }
  if (info.Width == 0 || info.Height == 0 || frame_count(request) == 0) {
    return fail(errc::unsupported_frames, fmt::format("the request is for {} frames of {}x{}",
                                                      frame_count(request), info.Width, info.Height));
  }
  if (info.FourCC == MFX_FOURCC_P8) {
    VplFrameSpec coded{nullptr, info.Width, info.Height, request.AllocId, gpu};
    if (coded.coded_capacity().count() > std::numeric_limits<std::int32_t>::max()) {
      return fail(errc::unsupported_frames, coded.name() + " is larger than a VA buffer can be");
    }
    return coded;
  }
  const SurfaceFormat* format = SurfaceFormat::find(info.FourCC);
  if (format == nullptr) {
    return fail(errc::unsupported_frames,
                fmt::format("the format '{}' is not supported", fourcc_text(info.FourCC)));
  }
  return VplFrameSpec{format, info.Width, info.Height, VA_INVALID_ID, gpu};
}

Bytes VplFrameSpec::coded_capacity() const {
  return Bytes{coded_macroblock_bytes} * macroblocks(width) * macroblocks(height);
}

Demand VplFrameSpec::demand(std::uint32_t frames) const {
  const Bytes each =
      format == nullptr ? va::size_class(coded_capacity()) : format->surface_bytes(width, height, gpu);
  return {gpu, each * frames};
}

std::string VplFrameSpec::name() const {
  return fmt::format("{}x{} {}", width, height,
                     format == nullptr ? "coded data" : fourcc_text(format->fourcc));
}

mfxU16 frame_count(const mfxFrameAllocRequest& request) {
  return std::max(request.NumFrameMin, request.NumFrameSuggested);
}

}  // namespace tidepool::vpl
