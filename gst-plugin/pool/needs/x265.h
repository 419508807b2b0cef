#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <gst/gst.h>
#include <tidepool/pool/plan.h>

#include "gst-plugin/pool/needs/stream.h"

namespace tidepool::gst {

/// The settings of x265 that decide how long it keeps a frame. The defaults are those of `medium`.
struct X265Settings {
  std::uint32_t lookahead = 20;
  std::uint32_t b_frames = 4;
  std::uint32_t references = 3;
  /// Zero means automatic.
  std::uint32_t frame_threads = 0;
  /// The size of x265's thread pool. Zero means one thread for each CPU.
  std::uint32_t threads = 0;

  [[nodiscard]] static X265Settings preset(std::string_view name);
  [[nodiscard]] std::uint32_t frames_at_once(const RawStreamInfo& stream) const;
};

/// The frames that x265enc keeps between calls.
[[nodiscard]] std::vector<Need> needs_of(const X265Settings& settings, const RawStreamInfo& stream,
                                         const std::string& stage);

[[nodiscard]] std::vector<Need> read_x265enc(GstElement* encoder, const RawStreamInfo& stream);

}  // namespace tidepool::gst
