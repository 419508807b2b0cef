#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <tidepool/pipeline/job.h>

namespace tidepool::jobs {

/// The folder that a service's jobs may read and write. Thread-safe.
class MediaRoot {
 public:
  [[nodiscard]] static Result<MediaRoot> open(const std::filesystem::path& folder);

  /// Absolute, with no links in it.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Fails with `media_root_unavailable`.
  [[nodiscard]] Result<> check() const;

  /// Fails with `path_outside_media_root` when a path of the job is absolute, has a `..`, or leads out
  /// through a link. The files need not exist. This gives an early refusal; what keeps a running job inside
  /// is `pipeline::Root`.
  [[nodiscard]] Result<> confine(const Job& job) const;

  /// Where the outputs really are, so that two spellings of one file compare equal.
  [[nodiscard]] std::vector<std::filesystem::path> outputs_of(const Job& job) const;

 private:
  explicit MediaRoot(std::filesystem::path path) : path_(std::move(path)) {}

  [[nodiscard]] Result<> confine(const std::filesystem::path& relative, const std::string& field) const;

  std::filesystem::path path_;
};

}  // namespace tidepool::jobs
