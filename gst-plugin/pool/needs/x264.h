#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gst/gst.h>
#include <tidepool/pool/plan.h>

#include "gst-plugin/pool/needs/stream.h"

namespace tidepool::gst {

/// The settings of x264 that decide how long it keeps a frame. The defaults are those of `medium`.
struct X264Settings {
  std::uint32_t lookahead = 40;
  std::uint32_t b_frames = 3;
  std::uint32_t references = 3;
  std::uint32_t b_adapt = 1;
  /// x264 uses the lookahead only if one of these two is on.
  bool mb_tree = true;
  bool vbv = false;
  /// Zero means automatic.
  std::uint32_t threads = 0;
  bool sliced_threads = false;
  /// Empty means automatic.
  std::optional<std::uint32_t> sync_lookahead;
  /// Whether x264 delays by one frame at a variable frame rate, to learn the next timestamp.
  bool awaits_next_time = true;

  [[nodiscard]] static X264Settings preset(std::string_view name);
  /// How many frames are encoded at once.
  [[nodiscard]] std::uint32_t frame_threads(const RawStreamInfo& stream) const;
};

/// The frames that x264enc keeps between calls.
[[nodiscard]] std::vector<Need> needs_of(const X264Settings& settings, const RawStreamInfo& stream,
                                         const std::string& stage);

/// Returns the needs of an x264enc element. `declared` is the minimum in its answer to the allocation query,
/// which is exact.
[[nodiscard]] std::vector<Need> read_x264enc(GstElement* encoder, const RawStreamInfo& stream,
                                             std::optional<std::uint32_t> declared);

}  // namespace tidepool::gst
