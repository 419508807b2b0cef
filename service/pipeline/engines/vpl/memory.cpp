#include "service/pipeline/engines/vpl/memory.h"

#include <algorithm>
#include <array>

#include "pool/backends/va/surface_size.h"

namespace tidepool::pipeline::vpl {
namespace {

/// The oneVPL runtime allows 400 bytes for each 256 that it was asked for.
Bytes vpl_coded_bytes(Bytes asked) { return tidepool::va::size_class(asked * 400 / 256); }

/// A row of H.264's table A-1. Sizes are in macroblocks, and the last two in units of 1500 bits, as for High
/// profile.
struct Level {
  std::uint64_t blocks_a_second;
  std::uint64_t picture;
  std::uint64_t kept_pictures;
  std::uint64_t bitrate;
  std::uint64_t coded_buffer;
};

constexpr std::array<Level, 14> levels{{{1485, 99, 396, 64, 175},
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

/// Two seconds of the stream at its peak rate, within what the lowest level that can carry it allows.
Bytes h264_rate_buffer(const Picture& picture, const gst::vpl::Settings& settings) {
  const std::uint64_t average = std::uint64_t{settings.bitrate_kbps} * 1000;
  std::uint64_t peak = average;
  if (settings.rate_control == gst::vpl::RateControl::vbr) {
    peak = settings.max_bitrate_kbps ? std::uint64_t{*settings.max_bitrate_kbps} * 1000 : average * 3 / 2;
  }
  const std::uint64_t blocks =
      std::uint64_t{GST_ROUND_UP_16(picture.width) / 16} * (GST_ROUND_UP_16(picture.height) / 16);
  const std::uint64_t blocks_a_second =
      blocks * picture.frame_rate.numerator / picture.frame_rate.denominator;
  const Level& level = *std::find_if(levels.begin(), levels.end() - 1, [&](const Level& row) {
    return blocks <= row.picture && blocks_a_second <= row.blocks_a_second &&
           blocks * *settings.ref_frames <= row.kept_pictures && peak <= row.bitrate * 1500;
  });
  return Bytes{std::min(peak * 2, level.coded_buffer * 1500) / 8};
}

}  // namespace

EncoderBuffers buffers_for(const Picture& picture, const gst::vpl::Settings& settings) {
  using gst::vpl::RateControl;
  const std::uint32_t depth = settings.runtime_depth();
  const std::uint32_t references = *settings.ref_frames;
  const Bytes pixels = Bytes{GST_ROUND_UP_32(picture.width)} * GST_ROUND_UP_32(picture.height);
  if (settings.codec != gst::vpl::Codec::h264) {
    const std::uint32_t tasks = depth + (depth > 1 ? 1 : 0);
    return {references + tasks, tasks, vpl_coded_bytes(pixels * (picture.bit_depth > 8 ? 23 : 20) / 10)};
  }
  const std::uint32_t tasks = std::min(depth, 2U);
  const bool fixed = settings.rate_control == RateControl::cqp;
  Bytes coded = pixels * (fixed ? 3 : 2);
  if (settings.rate_control == RateControl::cbr ||
      (settings.rate_control == RateControl::vbr && (settings.lookahead == 0 || settings.max_bitrate_kbps))) {
    coded = std::max(coded, h264_rate_buffer(picture, settings));
  }
  EncoderBuffers buffers{references + tasks + (fixed && settings.b_frames > 1U && depth > 2 ? 1 : 0), tasks,
                         vpl_coded_bytes(coded)};
  if (settings.lookahead > 0) {
    buffers.reconstructed += depth;
    buffers.lookahead_bytes = mib(13) + kib(16) * settings.lookahead +
                              tidepool::va::size_class(pixels * 3 / 8) * (references + depth);
  }
  return buffers;
}

}  // namespace tidepool::pipeline::vpl
