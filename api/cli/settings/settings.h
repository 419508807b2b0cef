#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/cli/options/budget_options.h"
#include "api/cli/output/log.h"
#include "service/net/remote/access.h"
#include "service/queue/role.h"

namespace tidepool::cli {

/// Where a service listens, and a client looks for it, unless they are told otherwise.
inline constexpr std::string_view default_address = "127.0.0.1:8080";

/// A secret, or the file that holds it. Giving either replaces both.
struct SecretSource {
  std::string text;
  std::filesystem::path file;
};

/// What the service runs with. setting_table.cpp has the defaults, and docs/configuration.md the meanings.
struct Settings {
  std::string listen;
  std::filesystem::path media_root;
  std::filesystem::path state_dir;
  /// The file of `store`, unless that is a PostgreSQL URL, which may hold a password.
  std::filesystem::path database;
  std::string database_url;
  cluster::Role role{};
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

  /// `load_settings` reads its two secrets from these sources.
  remote::Access remote;
  SecretSource s3_secret_source;
  SecretSource s3_token_source;

  Bytes max_body;
  std::size_t max_connections = 0;
  std::chrono::milliseconds idle_timeout{};

  LogFormat log_format{};
  LogLevel log_level{};

  /// Where each setting that was given came from, as in "a.toml, line 3: max_jobs" or "--max-jobs". A secret
  /// that is in a file has the origin of its `NAME_file`.
  std::map<std::string, std::string, std::less<>> origins;

  /// `error`, with the setting's origin before its message.
  [[nodiscard]] Error blame(std::string_view setting, Error error) const;
};

inline constexpr std::size_t longest_node_name = 253;

/// Whether it can stand in a URL and in a log as it is.
[[nodiscard]] bool is_node_name(std::string_view name);

/// What `serve` was given on the command line.
struct ServeFlags {
  std::optional<std::string> config;
  /// By the setting's name.
  std::map<std::string, std::string> values;
};

using Environment = std::map<std::string, std::string>;

/// The variables that hold settings. Secrets are removed from the process's environment, so that no worker
/// inherits them; call it before there is a second thread.
[[nodiscard]] Environment take_environment();

/// The defaults, under the configuration file, under the environment, under the flags. An empty variable
/// counts as unset. An error says where the setting came from, and repeats no value.
[[nodiscard]] Result<Settings> load_settings(const ServeFlags& flags, const Environment& environment);
/// The same for a command, which has no such flags and uses only `remote`.
[[nodiscard]] Result<Settings> load_remote_settings(const Environment& environment);
/// The token that a client sends: the first that a service would take from the same `--token-file` and
/// environment. Empty if there is none.
[[nodiscard]] Result<std::string> load_client_token(const std::optional<std::string>& token_file,
                                                    Environment environment);

}  // namespace tidepool::cli
