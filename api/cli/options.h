#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <tidepool/pipeline/job.h>
#include <tidepool/pool/budget.h>

namespace tidepool::cli {

/// As typed.
struct BudgetOptions {
  /// Each a size, or `auto`.
  std::optional<std::string> host;
  std::optional<std::string> device;
  std::optional<std::string> name;
};

/// What `transcode` and `plan` were given.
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
  bool overwrite = false;
  bool fit = false;
  BudgetOptions budget;
  /// In seconds, as typed.
  std::optional<std::string> wait_timeout;
  bool json = false;
};

/// The flag for a field of a job: `--b-frames` for `b_frames`.
[[nodiscard]] std::string flag_for(std::string field);

/// `auto` states nothing. It checks the name too.
[[nodiscard]] Result<StatedLimits> limits_from(const BudgetOptions& options);
/// Joins the named budget and states the limits there. Without a name, the budget is this process's own.
[[nodiscard]] Result<Budget> budget_from(const BudgetOptions& options);

[[nodiscard]] Result<std::chrono::milliseconds> wait_timeout_from(const std::string& seconds);

/// The job file, or IN and OUT, over its presets and under the flags. The job is not validated.
[[nodiscard]] Result<Job> job_from(const JobOptions& options);

/// A job, preset or configuration file; `-` is standard input.
[[nodiscard]] Result<std::string> read_settings_file(const std::string& name);

}  // namespace tidepool::cli
