#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/cli/options/budget_options.h"
#include "api/cli/output/log.h"
#include "service/net/remote/access.h"
#include "service/queue/role.h"

namespace tidepool::cli {

/// The default address, both for the service and for its clients.
inline constexpr std::string_view default_address = "127.0.0.1:8080";

/// A secret, or the file that holds it. Setting either one clears the other.
struct SecretSource {
  std::string text;
  std::filesystem::path file;
};

/// The service's settings. setting_table.cpp has their defaults, and the manual describes them.
struct ServiceSettings {
  /// The file that the settings were read from, if any.
  std::filesystem::path config_file;
  std::string listen;
  std::filesystem::path media_root;
  std::filesystem::path state_dir;
  /// The `store` setting is either a SQLite file or a PostgreSQL URL. The URL may hold a password.
  std::filesystem::path database;
  std::string database_url;
  cluster::NodeRole role{};
  /// Empty for the default.
  std::string node_name;
  std::chrono::milliseconds lease{};
  std::optional<std::string> presets_dir;
  BudgetOptions budget;

  std::size_t max_jobs = 0;
  std::size_t max_queued = 0;
  /// Empty for `forever`.
  std::optional<std::chrono::milliseconds> retention;
  std::chrono::milliseconds drain_timeout{};
  std::chrono::milliseconds stall_timeout{};

  SecretSource token_source;
  SecretSource webhook_secret_source;
  /// `load_settings` reads these two from their sources.
  std::vector<std::string> tokens;
  std::string webhook_secret;
  std::vector<std::string> webhook_hosts;

  /// `load_settings` fills in the secrets of `remote` from the two sources below.
  remote::AccessSettings remote;
  SecretSource s3_secret_source;
  SecretSource s3_token_source;

  bool file_routes = false;
  Bytes max_upload;

  Bytes max_body;
  std::size_t max_connections = 0;
  std::chrono::milliseconds idle_timeout{};

  LogFormat log_format{};
  LogLevel log_level{};

  /// Where each setting that was given came from, as in "a.toml, line 3: max_jobs" or "--max-jobs". A secret
  /// that was read from a file has the origin of its `NAME_file` setting.
  std::map<std::string, std::string, std::less<>> origins;

  /// Prefixes the error's message with the setting's origin.
  [[nodiscard]] Error blame(std::string_view setting, Error error) const;
};

inline constexpr std::size_t longest_node_name = 253;

/// Whether the name can be used unescaped in a URL and in a log.
[[nodiscard]] bool is_node_name(std::string_view name);

/// The flags of `serve`.
struct ServeFlags {
  std::optional<std::string> config;
  /// Keyed by the setting's name.
  std::map<std::string, std::string> values;
};

using Environment = std::map<std::string, std::string>;

/// Returns the environment variables that hold settings, and removes the secret ones from the process's
/// environment so that workers do not inherit them. Call it before starting any thread.
[[nodiscard]] Environment take_environment();

/// Flags override the environment, which overrides the configuration file, which overrides the defaults. An
/// empty variable counts as unset. An error says where the setting came from, and never quotes its value.
[[nodiscard]] Result<ServiceSettings> load_settings(const ServeFlags& flags, const Environment& environment);
/// Like `load_settings`, for a local command, which has no setting flags and uses only `remote`.
[[nodiscard]] Result<ServiceSettings> load_remote_settings(const Environment& environment);
/// The token for a client to send: the first that a service would read from the same `--token-file` and
/// environment. Empty if there is none.
[[nodiscard]] Result<std::string> load_client_token(const std::optional<std::string>& token_file,
                                                    Environment environment);

}  // namespace tidepool::cli
