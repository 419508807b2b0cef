#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gst/gst.h>
#include <tidepool/pool/plan.h>

#include "gst-plugin/pool/needs/stream.h"

// How many frames x264 and x265 keep, according to their settings.
namespace tidepool::gst {

/// Parses the `name=value:name=value` options of x264 and x265. As in those libraries, `_` equals `-`, a bare
/// name is true, `no-name` is false, and the last occurrence wins.
class OptionString {
 public:
  explicit OptionString(std::string_view text);

  /// Returns an integer or boolean option. Empty if the option is absent or has another kind of value.
  [[nodiscard]] std::optional<std::uint32_t> get(const std::string& name) const;
  /// Overwrites `setting` if the option is present.
  void apply(const std::string& name, std::uint32_t& setting) const { setting = get(name).value_or(setting); }

 private:
  std::map<std::string, std::uint32_t> values_;
};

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

/// Returns the needs of an x264enc element. `declared` is the minimum in its answer to the allocation query,
/// which is exact.
[[nodiscard]] std::vector<Need> read_x264enc(GstElement* encoder, const RawStreamInfo& stream,
                                             std::optional<std::uint32_t> declared);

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

[[nodiscard]] std::vector<Need> read_x265enc(GstElement* encoder, const RawStreamInfo& stream);

}  // namespace tidepool::gst
