#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <tidepool/pipeline/job.h>

#include "service/queue/submission.h"

namespace tidepool::cli {

/// The words that describe a job, as typed.
struct JobOptions {
  /// IN, and then each OUT.
  std::vector<std::string> files;
  std::optional<std::string> job_file;
  std::optional<std::string> engine;
  std::optional<std::string> device;
  std::optional<std::string> preset;
  std::optional<std::string> presets_dir;
  /// By the field's name in a job.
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
  /// The command that was given these, for advice in errors.
  std::string command = "transcode";
};

/// The job file, or IN and OUT, over its presets and under the flags. The job is not validated.
/// `known_presets` gives those that `presets_dir` adds to, and is called only if the job names a preset.
[[nodiscard]] Result<jobs::Submission> submission_from(
    const JobOptions& options, const std::function<Result<wire::Presets>()>& known_presets);

/// The same for a job that runs here, with the built-in presets. It refuses a webhook.
[[nodiscard]] Result<Job> job_from(const JobOptions& options);

}  // namespace tidepool::cli
