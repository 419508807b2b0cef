#include "pool/backends/vpl/frame_spec.h"

#include <algorithm>
#include <cctype>
#include <limits>

#include <fmt/format.h>
#include <tidepool/vpl/frame_allocator.h>

#include "pool/backends/va/surface_size.h"

namespace tidepool::vpl {
namespace {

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
