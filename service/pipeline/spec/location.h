#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <tidepool/pipeline/job.h>

namespace tidepool::pipeline {

/// `s3://BUCKET/KEY`. The key is literal: it has no percent-encoding and no query.
struct ObjectName {
  std::string bucket;
  std::string key;

  [[nodiscard]] static bool is_bucket(std::string_view name);

  [[nodiscard]] std::string url() const { return "s3://" + bucket + '/' + key; }
  /// The object called `name` in the same folder.
  [[nodiscard]] ObjectName sibling(const std::string& name) const {
    return {bucket, key.substr(0, key.rfind('/') + 1) + name};  // npos wraps to 0.
  }
  bool operator==(const ObjectName&) const = default;
};

/// `unsupported` is a URL that has an unknown scheme, or a mistyped one.
enum class LocationKind { file, web, s3, unsupported };

/// Where an input or an output is. The public `Job` gives paths and URLs alike as text, and this is the only
/// code that tells them apart. A URL can hold secrets, so messages use `shown()`.
class Location {
 public:
  /// Accepts any text, so that an invalid URL can still be shown in the error that refuses it.
  explicit Location(std::filesystem::path text);

  [[nodiscard]] LocationKind kind() const { return kind_; }
  [[nodiscard]] bool is_local() const { return kind_ == LocationKind::file; }
  /// The path or the whole URL, as the job gave it.
  [[nodiscard]] const std::filesystem::path& text() const { return text_; }
  /// Empty unless this is a valid S3 URL.
  [[nodiscard]] const ObjectName& object() const { return object_; }
  /// A path unchanged, or a URL without its user, password, query and fragment, however malformed it is.
  [[nodiscard]] std::string shown() const;

  /// These fail with `invalid_job` for a URL that no settings could allow. The HTTP client checks the rest of
  /// a web URL.
  [[nodiscard]] Result<> validate_as_input() const;
  [[nodiscard]] Result<> validate_as_output(std::size_t index = 0) const;

 private:
  std::filesystem::path text_;
  LocationKind kind_;
  ObjectName object_;
  /// Why an S3 URL is invalid, or empty.
  std::string problem_;
};

/// A file that a job reads besides its input: an overlay's image, or subtitles to burn in.
struct SideInput {
  std::filesystem::path path;
  /// The JSON pointer to the path in the job.
  std::string field;
  bool is_subtitles = false;

  /// A side input is opened and read by the code for the input, whose errors name `/input`. This names
  /// `field`.
  [[nodiscard]] Error locate(Error error) const;
};

/// A file that several outputs name is listed once for each.
[[nodiscard]] std::vector<SideInput> side_inputs_of(const Job& job);

/// Whether the job's input, or any of its side inputs or outputs, is a URL, or is of the given kind.
[[nodiscard]] bool has_urls(const Job& job);
[[nodiscard]] bool has_location(const Job& job, LocationKind kind);

/// `Location::shown` for code that only prints a job.
[[nodiscard]] inline std::string shown(const std::filesystem::path& path) { return Location{path}.shown(); }
[[nodiscard]] Job shown(Job job);
/// Replaces the paths of the side inputs with their `shown` forms.
void hide_url_secrets(VideoSettings& video);

}  // namespace tidepool::pipeline
