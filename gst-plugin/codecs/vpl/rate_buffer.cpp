#include <algorithm>
#include <array>

#include "gst-plugin/codecs/vpl/parameters.h"
#include "gst-plugin/support/vpl_encoder.h"

namespace tidepool::gst::vpl {
namespace {

/// A row of H.264's table A-1. Sizes are in macroblocks. The last two fields are in units of 1500 bits, as
/// for High profile.
struct H264Level {
  std::uint64_t macroblocks_per_second;
  std::uint64_t picture;
  std::uint64_t dpb_size;
  std::uint64_t bitrate;
  std::uint64_t coded_buffer;
};

constexpr std::array<H264Level, 14> levels{{{1485, 99, 396, 64, 175},
                                            {3000, 396, 900, 192, 500},
                                            {6000, 396, 2376, 384, 1000},
                                            {11880, 396, 2376, 2000, 2000},
                                            {20250, 1620, 8100, 4000, 4000},
                                            {40500, 1620, 8100, 10000, 10000},
                                            {108000, 3600, 18000, 14000, 14000},
                                            {216000, 5120, 20480, 20000, 20000},
                                            {245760, 8192, 32768, 20000, 25000},
                                            {522240, 8704, 34816, 50000, 62500},
                                            {589824, 22080, 110400, 135000, 135000},
                                            {4177920, 139264, 696320, 240000, 240000},
                                            {8355840, 139264, 696320, 480000, 480000},
                                            {16711680, 139264, 696320, 800000, 800000}}};

}  // namespace

RateBuffer h264_rate_buffer(const VplSettings& settings, const GstVideoInfo& format) {
  const std::uint64_t average = std::uint64_t{settings.bitrate_kbps} * 1000;
  std::uint64_t peak = average;
  if (settings.rate_control == VplRateControl::vbr) {
    peak = settings.max_bitrate_kbps ? std::uint64_t{*settings.max_bitrate_kbps} * 1000 : average * 3 / 2;
  }
  const mfxFrameInfo frame = frame_info(format);
  const std::uint64_t blocks = std::uint64_t{frame.Width / 16U} * (frame.Height / 16U);
  const std::uint64_t macroblocks_per_second = blocks * frame.FrameRateExtN / frame.FrameRateExtD;
  const H264Level& level = *std::find_if(levels.begin(), levels.end() - 1, [&](const H264Level& row) {
    return blocks <= row.picture && macroblocks_per_second <= row.macroblocks_per_second &&
           blocks * settings.ref_frames.value_or(1) <= row.dpb_size && peak <= row.bitrate * 1500;
  });
  const std::uint64_t allowed = level.coded_buffer * 1500;
  return {Bytes{std::min(peak * 2, allowed) / 8}, peak * 2 > allowed};
}

}  // namespace tidepool::gst::vpl
