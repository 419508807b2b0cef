#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <tidepool/pipeline/job.h>

#include "service/queue/submission.h"

namespace tidepool::cli {

/// The arguments that describe a job, as the user typed them.
struct JobOptions {
  /// IN, and then each OUT.
  std::vector<std::string> files;
  std::optional<std::string> job_file;
  std::optional<std::string> engine;
  std::optional<std::string> device;
  std::optional<std::string> preset;
  std::optional<std::string> presets_dir;
  /// These two are keyed by the field's name in a job file.
  std::map<std::string, std::string> video;
  std::map<std::string, std::string> audio;
  bool no_audio = false;
  bool no_subtitles = false;
  std::optional<std::string> renditions;
  std::optional<std::string> segment_seconds;
  std::optional<std::string> start;
  std::optional<std::string> end;
  bool allow_truncated = false;
  bool allow_damaged = false;
  bool overwrite = false;
  bool fit = false;
  /// These three matter only to a service. Each label is `NAME=VALUE`.
  std::optional<std::string> priority;
  std::vector<std::string> labels;
  std::optional<std::string> webhook;
  /// Keyed as `video` and `audio` are.
  std::map<std::string, std::string> images;
  std::vector<std::string> overlays;
  /// For both the video and the audio.
  bool copy_if_possible = false;
  /// Like `renditions`, with resolutions in place of heights.
  std::optional<std::string> resolutions;
  std::optional<std::string> metadata;
  std::optional<std::string> subtitle_tracks;
  /// The name of the command, for advice in error messages.
  std::string command = "transcode";
};

/// Builds a job from the job file, or from IN and OUT. Flags override the file, which overrides its presets.
/// The job is not validated. `known_presets` is called only if the job names a preset, and `presets_dir` adds
/// to its result.
[[nodiscard]] Result<jobs::Submission> submission_from(
    const JobOptions& options, const std::function<Result<wire::Presets>()>& known_presets);

/// Like `submission_from`, for a job that runs in this process. It uses the built-in presets, and refuses a
/// webhook.
[[nodiscard]] Result<Job> job_from(const JobOptions& options);

// A wildcard, as in `tidepool transcode *.mp4`, makes the first file IN and the other originals OUT. The next
// two functions keep such a command from destroying those files. They do not apply to job files.

/// Fails with `invalid_job` if two OUT files have the same container. Flags apply to every output, so the two
/// would be identical. S3 outputs are exempt, because a wildcard cannot expand to one.
[[nodiscard]] Result<> check_outputs_differ(const JobOptions& options);

/// Rewords `output_exists` for the command line. It advises `--overwrite` only where the files do not look
/// like a list of inputs. Any other error is returned as it is.
[[nodiscard]] Error explain_existing_output(Error error, const JobOptions& options);

}  // namespace tidepool::cli
