#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <tidepool/pipeline/errors.h>

namespace tidepool {

namespace pipeline {
struct Coding;
struct InputDetails;
}  // namespace pipeline

struct Fraction {
  std::uint32_t numerator = 1;
  std::uint32_t denominator = 1;

  bool operator==(const Fraction&) const = default;
};

/// How a stored picture is turned for display. Rotations are clockwise.
enum class Orientation { upright, rotate_90, rotate_180, rotate_270, mirror, flip, transpose, transverse };

struct VideoTrack {
  /// `h264`, `hevc`, `av1`, `vp9`, `vp8`, `mpeg2`, `mpeg4`, or FFmpeg's name for any other.
  std::string codec;
  /// In pixels as stored, before the pixel aspect and the orientation apply.
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  Fraction pixel_aspect;
  Orientation orientation = Orientation::upright;
  /// In frames a second. Empty when the stream states none, or none that can be believed.
  std::optional<Fraction> frame_rate;
  std::uint32_t bit_depth = 8;
  /// `4:2:0`, `4:2:2`, `4:4:4` or `4:0:0`.
  std::string chroma = "4:2:0";
  bool interlaced = false;
  /// The transfer function is PQ or HLG.
  bool hdr = false;
  /// The samples use the full range of values, not the limited range of television.
  bool full_range = false;
  /// The pictures that a decoder must keep, for reference and for reordering.
  std::uint32_t decoder_frames = 0;
  /// False for an elementary stream, whose frames have no timestamps.
  bool timed = true;
  /// The track's index among all of the file's tracks.
  std::uint32_t stream = 0;
  /// What else `probe` found, for the library's own use. Copies share it.
  std::shared_ptr<const pipeline::Coding> coding;

  bool operator==(const VideoTrack&) const = default;
};

struct AudioTrack {
  /// As FFmpeg names it: `aac`, `ac3`, `mp3`, `opus`, `pcm_s16le` and so on.
  std::string codec;
  std::uint32_t channels = 0;
  /// In hertz.
  std::uint32_t sample_rate = 0;
  /// Empty when unknown.
  std::string language;
  /// As FFmpeg names it: `stereo`, `5.1(side)` and so on.
  std::string channel_layout;
  /// As in `VideoTrack`.
  std::uint32_t stream = 0;

  bool operator==(const AudioTrack&) const = default;
};

struct SubtitleTrack {
  /// As FFmpeg names it: `subrip`, `ass`, `mov_text`, `dvd_subtitle` and so on.
  std::string codec;
  /// Empty when unknown.
  std::string language;
  /// False for bitmap subtitles.
  bool text = true;
  /// As in `VideoTrack`.
  std::uint32_t stream = 0;

  bool operator==(const SubtitleTrack&) const = default;
};

struct MediaInfo {
  /// `mp4` (QuickTime too), `matroska` (WebM too), `mpegts`, `avi`, `h264` and so on.
  std::string format;
  /// The size of the file.
  Bytes size;
  /// Empty when the file does not say.
  std::optional<std::chrono::nanoseconds> duration;
  /// The track that a job transcodes, which is the largest that is not a still picture. It is empty for a
  /// file with only audio.
  std::optional<VideoTrack> video;
  std::vector<AudioTrack> audio;
  /// What a job leaves out: further video tracks, cover art, data, attachments other than fonts, and tracks
  /// that are empty or undecodable.
  std::vector<std::string> other_tracks;
  std::vector<SubtitleTrack> subtitles;
  /// What else `probe` found, for the library's own use. Copies share it.
  std::shared_ptr<const pipeline::InputDetails> details;

  bool operator==(const MediaInfo&) const = default;
};

/// Reads the start of a file. Fails with one of the `input_` kinds, or with `cancelled` after a stop. Blocks,
/// for a few seconds at most; thread-safe.
[[nodiscard]] Result<MediaInfo> probe(const std::filesystem::path& input, const std::stop_token& stop = {});

}  // namespace tidepool
