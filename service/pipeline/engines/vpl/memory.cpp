#include "service/pipeline/engines/vpl/memory.h"

#include <algorithm>

#include "pool/backends/va/surface_size.h"

namespace tidepool::pipeline::vpl {
namespace {

/// The oneVPL runtime allows 400 bytes for each 256 that it was asked for.
Bytes vpl_coded_bytes(Bytes asked) { return tidepool::va::size_class(asked * 400 / 256); }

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
    // Two seconds of the stream, within the largest frame that the standard allows.
    coded = std::max(coded, std::min(Bytes{settings.max_bitrate_kbps.value_or(settings.bitrate_kbps)} * 260,
                                     pixels * 17 / 4));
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
