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
/// `automatic` is H.264, or the usual codec of a container that cannot hold that. `copy` keeps the coded
/// video as it is.
enum class Codec { h264, hevc, av1, vp9, automatic, copy };
/// `automatic` is AAC, or the usual codec of a container that cannot hold that. `copy` keeps the coded audio
/// as it is, and `none` leaves it out.
enum class AudioCodec { automatic, aac, opus, copy, none, mp3, flac, pcm, ac3 };
/// x264's preset names; each encoder maps them to its own scale.
enum class Speed { ultrafast, superfast, veryfast, faster, fast, medium, slow, slower, veryslow, placebo };

/// Whether the bitrate is met on average or is constant.
enum class RateControl { vbr, cbr };
/// H.264's profiles. `baseline` is Constrained Baseline.
enum class Profile { baseline, main, high };
/// The edge or corner of the picture that an overlay is placed at. The names have a dash: `top-left`.
enum class OverlayPosition {
  top_left,
  top,
  top_right,
  left,
  center,
  right,
  bottom_left,
  bottom,
  bottom_right
};
/// Whether an output keeps the input's tags, chapters and cover art.
enum class MetadataPolicy { keep, none };

/// The names that jobs use, in the order of the enumerators. `automatic` is `auto`.
[[nodiscard]] std::span<const std::string_view> names_of(Engine);
[[nodiscard]] std::span<const std::string_view> names_of(Codec);
[[nodiscard]] std::span<const std::string_view> names_of(AudioCodec);
[[nodiscard]] std::span<const std::string_view> names_of(Speed);
[[nodiscard]] std::span<const std::string_view> names_of(RateControl);
[[nodiscard]] std::span<const std::string_view> names_of(Profile);
[[nodiscard]] std::span<const std::string_view> names_of(OverlayPosition);
[[nodiscard]] std::span<const std::string_view> names_of(MetadataPolicy);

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

/// The pixels to remove from each side of a picture.
struct Crop {
  std::uint32_t left = 0;
  std::uint32_t top = 0;
  std::uint32_t right = 0;
  std::uint32_t bottom = 0;

  bool operator==(const Crop&) const = default;
};

/// An image that is drawn over the video, such as a watermark. Lengths are fractions of the output's width.
struct Overlay {
  std::filesystem::path image;
  OverlayPosition position = OverlayPosition::top_right;
  /// The image keeps its aspect ratio. By default it keeps its size in pixels too, if that fits.
  std::optional<double> width;
  /// The distance from the edges that `position` names.
  double margin = 0.02;
  /// From 0 to 1. It multiplies the image's own alpha.
  double opacity = 1;

  bool operator==(const Overlay&) const = default;
};

/// Subtitles that are drawn into the picture. Give one of the two members.
struct BurnedSubtitles {
  /// An index into `MediaInfo::subtitles`.
  std::optional<std::uint32_t> track;
  std::filesystem::path file;

  bool operator==(const BurnedSubtitles&) const = default;
};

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
  /// The ceiling on the bitrate, with `quality` or under `vbr`.
  std::optional<std::uint32_t> max_bitrate_kbps;
  /// Whether a GPU encodes with its fixed-function hardware alone.
  std::optional<bool> low_power;
  /// Instead of `width` and `height`: 1080 fits the picture within 1920x1080, or within 1080x1920 if it is
  /// taller than it is wide. It never scales up or adds borders.
  std::optional<std::uint32_t> resolution;
  /// Keeps the coded video if it already meets the other settings, and encodes it otherwise.
  std::optional<bool> copy_if_possible;
  /// Frames are dropped to keep to this many a second. None are ever added.
  std::optional<double> max_frame_rate;
  std::optional<Profile> profile;
  /// In pixels of the source as it is displayed. The crop comes before scaling.
  std::optional<Crop> crop;
  /// Later ones are drawn over earlier ones.
  std::optional<std::vector<Overlay>> overlays;
  std::optional<BurnedSubtitles> burn_subtitles;
  /// Whether the GPU's driver, and not the CPU, tone-maps HDR10.
  std::optional<bool> driver_tone_mapping;

  bool operator==(const VideoSettings&) const = default;
};

/// Returns `base` with every setting that `changes` has. Any of `width`, `height` and `resolution` replaces
/// all three, `quality` and `bitrate_kbps` each clear the other's settings, and the codec `copy` clears all.
[[nodiscard]] VideoSettings overlaid(VideoSettings base, const VideoSettings& changes);

struct AudioSettings {
  AudioCodec codec = AudioCodec::automatic;
  /// Indexes into `MediaInfo::audio`, in the order that the output is to have. The default is all tracks.
  std::optional<std::vector<std::uint32_t>> tracks;
  /// A track with more channels is mixed down to this many.
  std::optional<std::uint32_t> channels;
  /// The bitrate of each track. The default is 64 for each channel.
  std::optional<std::uint32_t> bitrate_kbps;
  /// Keeps each track that already meets the other settings, and encodes the rest.
  std::optional<bool> copy_if_possible;
  /// The integrated loudness to normalise each track to, by EBU R128. Broadcasters use -23.
  std::optional<double> loudness_lufs;
  /// With `loudness_lufs`: the limit on the true peak, -1 by default.
  std::optional<double> true_peak_dbtp;

  bool operator==(const AudioSettings&) const = default;
};

/// Which pictures an image output takes. Times are those that a player shows for the input.
struct Images {
  /// One picture: the frame that is shown at this time.
  std::optional<std::chrono::nanoseconds> at;
  /// A series, with this much time between its pictures.
  std::optional<std::chrono::nanoseconds> every;
  /// For a `.vtt` path: how the series is tiled into sprite sheets.
  std::optional<std::uint32_t> columns;
  std::optional<std::uint32_t> rows;

  bool operator==(const Images&) const = default;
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
  /// For an `.m3u8` or `.mpd` path: each rendition is `overlaid` on `video`. If there are none, `video` is
  /// the only rendition.
  std::vector<VideoSettings> renditions;
  /// For an `.m3u8` or `.mpd` path: the length of a segment, 6 seconds by default.
  std::optional<std::chrono::nanoseconds> segment_length;
  /// Without it, a `.jpg` or `.png` is a poster, a `.gif` or `.webp` is an animation, and a `.vtt` is
  /// subtitles.
  std::optional<Images> images;
  MetadataPolicy metadata = MetadataPolicy::keep;
  /// Indexes into `MediaInfo::subtitles`, in the order that the output is to have. The default is all tracks.
  std::optional<std::vector<std::uint32_t>> subtitle_tracks;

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
