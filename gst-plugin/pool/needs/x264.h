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
  /// Only these two make use of the lookahead.
  bool mb_tree = true;
  bool vbv = false;
  /// Zero is automatic.
  std::uint32_t threads = 0;
  bool sliced_threads = false;
  /// Empty is automatic.
  std::optional<std::uint32_t> sync_lookahead;
  /// Whether a variable frame rate makes it wait for the next frame's time.
  bool awaits_next_time = true;

  [[nodiscard]] static X264Settings preset(std::string_view name);
  /// How many frames are encoded at once.
  [[nodiscard]] std::uint32_t frame_threads(const StreamFacts& stream) const;
};

/// The frames that x264enc keeps between calls.
[[nodiscard]] std::vector<Need> needs_of(const X264Settings& settings, const StreamFacts& stream,
                                         const std::string& stage);

/// `declared` is the minimum from this encoder's answer to the allocation query, which is exact.
[[nodiscard]] std::vector<Need> read_x264enc(GstElement* encoder, const StreamFacts& stream,
                                             std::optional<std::uint32_t> declared);

}  // namespace tidepool::gst
