#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <tidepool/pipeline/job.h>

#include "service/pipeline/spec/location.h"
#include "service/queue/forbidden_paths.h"

namespace tidepool::jobs {

/// The folder, and the URLs, that a service's jobs may read and write. Thread-safe.
class MediaRoot {
 public:
  /// Refuses a job with a URL that the settings do not allow, as `remote::AllowList` does.
  using UrlCheck = std::function<Result<>(const Job&)>;

  /// Without a check, no URL is allowed.
  [[nodiscard]] static Result<MediaRoot> open(const std::filesystem::path& folder, UrlCheck check_urls = {});

  /// Call it before the root is shared.
  void reserve(ReservedPaths paths) { reserved_ = std::move(paths); }
  /// The result must not outlive the root.
  [[nodiscard]] ForbiddenPaths forbidden() const { return {path_, reserved_}; }

  /// Absolute, with no links in it.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Fails with `media_root_unavailable`.
  [[nodiscard]] Result<> check() const;

  /// Fails with `path_outside_media_root` when a path of the job is absolute, has a `..`, or leads out
  /// through a link, and with `remote_not_allowed` for a URL. The files need not exist. This gives an
  /// early refusal; what keeps a running job inside is `pipeline::Root`.
  [[nodiscard]] Result<> confine(const Job& job) const;
  /// `confine`, which also fails with `path_forbidden` when a path is `forbidden` as the job names it or as
  /// it resolves. Only new requests are judged so, and a queued job runs whatever the rule has become.
  [[nodiscard]] Result<> confine_new(const Job& job) const;

  /// Where the outputs really are, so that two spellings of one file compare equal. An object is
  /// `s3://BUCKET/KEY`.
  [[nodiscard]] std::vector<std::filesystem::path> outputs_of(const Job& job) const;
  /// A path from `outputs_of` without the root, which each node may have mounted elsewhere.
  [[nodiscard]] std::string name_of(const std::filesystem::path& output) const;

 private:
  MediaRoot(std::filesystem::path path, UrlCheck check_urls)
      : path_(std::move(path)), check_urls_(std::move(check_urls)) {}

  [[nodiscard]] Result<> confine(const pipeline::SideInput& side) const;
  [[nodiscard]] Result<> confine(const pipeline::Location& location, const std::string& field) const;

  std::filesystem::path path_;
  UrlCheck check_urls_;
  ReservedPaths reserved_;
};

}  // namespace tidepool::jobs
