#pragma once

#include <filesystem>
#include <string>

#include <tidepool/pipeline/job.h>

// What a job may have in the place of a path: `SCHEME://...`. An address can hold secrets, so only `shown`
// of one goes into a message.
namespace tidepool::pipeline {

enum class Scheme { none, web, s3, other };

[[nodiscard]] Scheme scheme_of(const std::filesystem::path& path);
[[nodiscard]] inline bool is_address(const std::filesystem::path& path) {
  return scheme_of(path) != Scheme::none;
}
/// Whether its input or any output is an address, or one of that scheme.
[[nodiscard]] bool has_addresses(const Job& job);
[[nodiscard]] bool has_addresses(const Job& job, Scheme scheme);

/// A path as it is, and an address without its user, password, query and fragment, however malformed it is.
[[nodiscard]] std::string shown(const std::filesystem::path& path);
[[nodiscard]] Job shown(Job job);

/// `s3://BUCKET/KEY`. The key is taken letter for letter: it has no escapes and no query.
struct ObjectName {
  std::string bucket;
  std::string key;

  /// Fails with `invalid_job`, and no field.
  [[nodiscard]] static Result<ObjectName> parse(const std::filesystem::path& address);
  [[nodiscard]] static bool is_bucket(std::string_view name);

  [[nodiscard]] std::string address() const { return "s3://" + bucket + '/' + key; }
  /// The object called `name` in the same folder.
  [[nodiscard]] ObjectName beside(const std::string& name) const {
    return {bucket, key.substr(0, key.rfind('/') + 1) + name};  // npos wraps to 0.
  }
};

/// These pass a path, and fail with `invalid_job` for an address that no settings could allow. The rest of a
/// URL is for its client to judge.
[[nodiscard]] Result<> validate_input_address(const std::filesystem::path& input);
[[nodiscard]] Result<> validate_output_address(const std::filesystem::path& output, std::size_t index = 0);

}  // namespace tidepool::pipeline
