#include "gst-plugin/codecs/vpl/enc_tools.h"

#include <bit>
#include <utility>

#include <fmt/format.h>

namespace tidepool::gst::vpl {

std::uint32_t enc_tools_b_frames(const VplSettings& settings) {
  if (settings.b_frames || settings.needs_frame_types() || settings.ref_frames == 1U) {
    return settings.b_frames.value_or(0);
  }
  std::uint32_t group = 8;
  while (group > 1 &&
         (group >= settings.lookahead || group >= settings.keyframe_interval.value_or(group + 1))) {
    group /= 2;
  }
  return group - 1;
}

Result<> check_enc_tools(const VplSettings& settings, mfxVersion api) {
  constexpr std::uint32_t max_group = 16;
  const std::uint32_t group = enc_tools_b_frames(settings) + 1;
  if (settings.rate_control != VplRateControl::vbr && settings.rate_control != VplRateControl::cbr) {
    return fail(errc::unsupported_setting, "this encoder of the GPU has lookahead only with a bitrate",
                "lookahead");
  }
  if (settings.needs_frame_types() && group > 1) {
    return fail(errc::unsupported_setting,
                "the GPU's low-power H.264 encoder has either lookahead or B-frames; HEVC and AV1 have both",
                "b_frames");
  }
  if (!std::has_single_bit(group) || group > max_group) {
    return fail(errc::unsupported_setting,
                "with lookahead, the GPU's encoder takes 0, 1, 3, 7 or 15 B-frames", "b_frames");
  }
  if (settings.lookahead <= group) {
    return fail(errc::unsupported_setting,
                fmt::format("with {} B-frames, the GPU's encoder needs a lookahead of at least {}", group - 1,
                            group + 1),
                "lookahead");
  }
  // Runtimes before 23.3 close the lookahead's session twice, which corrupts the heap. 23.4 is the first that
  // can be told from them by its API version.
  if (std::pair<int, int>{api.Major, api.Minor} < std::pair{2, 10}) {
    return fail(errc::unsupported_setting,
                "this encoder of the GPU has lookahead from oneVPL runtime 23.4 on, as in Debian 13",
                "lookahead");
  }
  return {};
}

}  // namespace tidepool::gst::vpl
