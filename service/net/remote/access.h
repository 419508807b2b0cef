#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tidepool/pool/bytes.h>

namespace tidepool::remote {

/// Whether a request names its bucket in the path or in the host name.
enum class Addressing { automatic, path, virtual_host };

[[nodiscard]] inline std::span<const std::string_view> names_of(Addressing /*unused*/) {
  static constexpr std::string_view names[]{"auto", "path", "virtual"};
  return names;
}

/// With no key, requests are not signed.
struct Credentials {
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
};

/// What jobs may reach, and how. The members are the settings of the same names. By default it allows
/// nothing.
struct AccessSettings {
  std::vector<std::string> input_hosts;
  /// `BUCKET` or `BUCKET/FOLDER`.
  std::vector<std::string> input_buckets;
  std::vector<std::string> output_buckets;

  /// Empty for Amazon's endpoint in `s3_region`.
  std::string s3_endpoint;
  std::string s3_region;
  Addressing s3_addressing = Addressing::automatic;
  Credentials credentials;

  /// These two are absolute.
  std::filesystem::path ca_file;
  std::filesystem::path scratch_dir;
  std::chrono::milliseconds timeout{};
  std::uint32_t retries = 0;
};

}  // namespace tidepool::remote
