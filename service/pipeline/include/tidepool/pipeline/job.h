#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tidepool/pipeline/errors.h>

// A job's description, as plain values that mirror its JSON.
//
// Later versions add to the structs and enumerations of the pipeline's headers only at their ends, and with
// defaults that change nothing. So name the members that you set, as in `{.input = "in.mkv"}`.
namespace tidepool {

/// `automatic` takes a GPU if one can do what the job asks, and `software` otherwise.
enum class Engine { automatic, software, va, vpl, nvidia };
/// `automatic` is H.264, or the usual codec of a container that cannot hold that.
enum class Codec { h264, hevc, av1, vp9, automatic };
/// `automatic` is AAC, or Opus for WebM. `copy` keeps the coded audio as it is, and `none` leaves it out.
enum class AudioCodec { automatic, aac, opus, copy, none };
/// x264's preset names; each encoder maps them to its own scale.
enum class Speed { ultrafast, superfast, veryfast, faster, fast, medium, slow, slower, veryslow, placebo };

/// Whether the bitrate is met on average or is constant.
enum class RateControl { vbr, cbr };

/// The names that jobs use, in the order of the enumerators. `automatic` is `auto`.
[[nodiscard]] std::span<const std::string_view> names_of(Engine);
[[nodiscard]] std::span<const std::string_view> names_of(Codec);
[[nodiscard]] std::span<const std::string_view> names_of(AudioCodec);
[[nodiscard]] std::span<const std::string_view> names_of(Speed);
[[nodiscard]] std::span<const std::string_view> names_of(RateControl);

/// The text lasts as long as the program.
template <class Enum>
[[nodiscard]] std::string_view name_of(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

/// The result is empty for a name that no enumerator has.
template <class Enum>
[[nodiscard]] std::optional<Enum> from_name(std::string_view name) {
  const auto names = names_of(Enum{});
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) {
      return static_cast<Enum>(i);
    }
  }
  return std::nullopt;
}

/// A setting that is left out takes the encoder's default. A setting that an engine cannot apply is refused,
/// never ignored.
struct VideoSettings {
  Codec codec = Codec::automatic;
  /// The size of the displayed picture in pixels, which must be even. If only one side is given, the other
  /// follows the source's aspect ratio.
  std::optional<std::uint32_t> width;
  std::optional<std::uint32_t> height;
  /// 8 or 10. The default is 8 for H.264, and the source's for other codecs.
  std::optional<std::uint32_t> bit_depth;
  /// The quality on the codec's CRF scale. It cannot be combined with `bitrate_kbps`.
  std::optional<double> quality;
  /// The average bitrate, in thousands of bits a second.
  std::optional<std::uint32_t> bitrate_kbps;
  std::optional<Speed> speed;
  /// The lookahead in frames; 0 turns it off.
  std::optional<std::uint32_t> lookahead;
  /// How many frames a GPU's encoder may work on at once.
  std::optional<std::uint32_t> async_depth;
  /// The most consecutive B-frames.
  std::optional<std::uint32_t> b_frames;
  std::optional<std::uint32_t> ref_frames;
  /// The longest distance between keyframes, in frames.
  std::optional<std::uint32_t> keyframe_interval;
  /// The number of threads of a software encoder.
  std::optional<std::uint32_t> threads;
  /// How `bitrate_kbps` is met.
  std::optional<RateControl> rate_control;
  /// The peak bitrate under `vbr`.
  std::optional<std::uint32_t> max_bitrate_kbps;
  /// Whether a GPU encodes with its fixed-function hardware alone.
  std::optional<bool> low_power;

  bool operator==(const VideoSettings&) const = default;
};

/// Returns `base` with every setting that `changes` has. Either of `width` and `height` replaces both, and
/// `quality` and `bitrate_kbps` each clear the other's settings.
[[nodiscard]] VideoSettings overlaid(VideoSettings base, const VideoSettings& changes);

struct AudioSettings {
  AudioCodec codec = AudioCodec::automatic;
  /// Indexes into `MediaInfo::audio`, in the order that the output is to have. The default is all tracks.
  std::optional<std::vector<std::uint32_t>> tracks;
  /// A track with more channels is mixed down to this many.
  std::optional<std::uint32_t> channels;
  /// The bitrate of each track. The default is 64 for each channel.
  std::optional<std::uint32_t> bitrate_kbps;

  bool operator==(const AudioSettings&) const = default;
};

struct Output {
  /// Its extension chooses the container. Missing folders are created.
  std::filesystem::path path;
  VideoSettings video;
  /// Allows replacing a file that is already at `path`.
  bool overwrite = false;
  AudioSettings audio;
  /// Whether the input's subtitles are carried over.
  bool subtitles = true;
  /// For an `.m3u8` path: each rendition is `overlaid` on `video`. If there are none, `video` is the only
  /// rendition.
  std::vector<VideoSettings> renditions;
  /// For an `.m3u8` path: the length of a segment, 6 seconds by default.
  std::optional<std::chrono::nanoseconds> segment_length;

  bool operator==(const Output&) const = default;
};

/// The greatest time that a job may give.
inline constexpr std::chrono::seconds longest_time{10'000'000};

/// The part of the input to use, in the time that a player shows for it.
struct Trim {
  std::optional<std::chrono::nanoseconds> start;
  std::optional<std::chrono::nanoseconds> end;

  bool operator==(const Trim&) const = default;
};

struct Job {
  /// A regular file. Its content tells its format, and its name does not.
  std::filesystem::path input;
  Engine engine = Engine::automatic;
  /// A job has from 1 to 16 outputs. The input is read and decoded once for all of them.
  std::vector<Output> outputs;
  /// The GPU to use, as in `Device::path`. Empty leaves the choice open.
  std::string device;
  /// Lets `fit_plan` lower settings when the job would not fit its budget.
  bool fit = false;
  /// A queue starts a job of higher priority first. This library has no queue, and ignores the value.
  std::int32_t priority = 0;
  Trim trim;
  /// Transcodes what there is of an input whose end is missing or unreadable.
  bool allow_truncated = false;
  /// Lets the job succeed, with a warning, although much of the input is lost.
  bool allow_damaged = false;

  bool operator==(const Job&) const = default;
};

/// Checks what can be checked without opening a file or loading a codec. Fails with `invalid_job` or
/// `unsupported_setting`, whose `field` is a JSON pointer such as `/outputs/0/video/height`. Thread-safe.
[[nodiscard]] Result<> validate(const Job& job);

}  // namespace tidepool
