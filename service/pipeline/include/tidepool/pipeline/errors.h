#pragma once

#include <string>

#include <tidepool/pool/error.h>

namespace tidepool {

/// A job can also fail with any of the kinds in <tidepool/pool/error.h>.
namespace errc {
/// A value is missing, out of range, or at odds with another.
inline constexpr ErrorKind invalid_job{"invalid_job"};
inline constexpr ErrorKind input_not_found{"input_not_found"};
/// The input is not a regular file, or is not readable.
inline constexpr ErrorKind input_unreadable{"input_unreadable"};
inline constexpr ErrorKind input_not_media{"input_not_media"};
/// The input has a codec or a size that cannot be decoded here.
inline constexpr ErrorKind input_unsupported{"input_unsupported"};
/// More of the media is damaged than a job may lose: 2 seconds, or a tenth of a shorter input.
inline constexpr ErrorKind input_corrupt{"input_corrupt"};
/// More is missing from the input's end than a job may lose.
inline constexpr ErrorKind input_truncated{"input_truncated"};
/// The input was rewritten, cut or extended after it was probed.
inline constexpr ErrorKind input_changed{"input_changed", true};
/// The job names a host or a bucket that may not be used. This library itself takes only files.
inline constexpr ErrorKind remote_not_allowed{"remote_not_allowed"};
/// There is a file at an output's path, and `Output::overwrite` is not set.
inline constexpr ErrorKind output_exists{"output_exists"};
inline constexpr ErrorKind output_unwritable{"output_unwritable"};
/// The disk or a quota has no space or no inodes left.
inline constexpr ErrorKind disk_full{"disk_full", true};
/// The file that was written did not pass its check, and was not published.
inline constexpr ErrorKind output_incomplete{"output_incomplete"};
/// A codec, a filter or a muxer failed, and neither the input nor the settings are known to be the cause.
inline constexpr ErrorKind transcode_failed{"transcode_failed"};
/// No frame moved for `RunOptions::stall_timeout`.
inline constexpr ErrorKind stalled{"stalled", true};
}  // namespace errc

/// The codes of warnings. Those of the `adaptivepool` element can appear too, and later versions may add
/// more.
namespace warning {
/// A track is left out that the job did not ask to leave out.
inline constexpr const char* track_dropped = "track_dropped";
inline constexpr const char* subtitles_dropped = "subtitles_dropped";
/// Metadata of the video or the audio is left out: Dolby Vision or HDR10+ metadata, the marks of 360-degree
/// or 3D video, a timecode, or a track's role.
inline constexpr const char* metadata_dropped = "metadata_dropped";
/// The video has transparent parts, which are shown over black.
inline constexpr const char* transparency_dropped = "transparency_dropped";
/// An audio track gains channels midway, and those are mixed down.
inline constexpr const char* channels_reduced = "channels_reduced";
/// A rendition is larger than the source.
inline constexpr const char* rendition_dropped = "rendition_dropped";
/// An output's own size has no effect, because each of its renditions has one.
inline constexpr const char* size_unused = "size_unused";
/// There are video settings, but no video.
inline constexpr const char* no_video = "no_video";
/// A raw stream has no timing, and is given 25 frames a second.
inline constexpr const char* frame_rate_assumed = "frame_rate_assumed";
/// `fit_plan` changed the job.
inline constexpr const char* settings_lowered = "settings_lowered";
/// The input is truncated, either by little or with `allow_truncated`. The message says by how much.
inline constexpr const char* input_truncated = "input_truncated";
/// Parts of the input are damaged, and were concealed or skipped. The message says how much, and where.
inline constexpr const char* decode_errors = "decode_errors";
/// The stream's format changes midway on a GPU, which brings in a converter.
inline constexpr const char* format_changed = "format_changed";
/// The job was seen to use more memory than was planned.
inline constexpr const char* plan_exceeded = "plan_exceeded";
/// The job stood still midway until memory came free.
inline constexpr const char* waiting_for_memory = "waiting_for_memory";
/// A track is silent or shorter than 0.4 seconds, so it has no loudness to normalise.
inline constexpr const char* loudness_unmeasurable = "loudness_unmeasurable";
/// A track does not reach its loudness within its true-peak limit. The message says what it has.
inline constexpr const char* loudness_missed = "loudness_missed";
/// A lossless codec cannot hold all the bits of the source's samples.
inline constexpr const char* depth_reduced = "depth_reduced";
/// A subtitle file was written without any cue.
inline constexpr const char* no_cues = "no_cues";
/// A trim that is copied starts at an earlier keyframe. The message has both times.
inline constexpr const char* trim_moved = "trim_moved";
/// A copy shows frames that the input's edit list hides, because the output's format cannot hide them.
inline constexpr const char* hidden_frames_shown = "hidden_frames_shown";
}  // namespace warning

/// Something that the user should know about a job that went ahead. Codes are stable; messages are not.
struct Warning {
  std::string code;
  std::string message;

  bool operator==(const Warning&) const = default;
};

}  // namespace tidepool
