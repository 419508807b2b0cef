#include "api/cli/settings/settings.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include <fmt/format.h>

#include "api/cli/options/flag_values.h"
#include "api/cli/options/text_file.h"
#include "api/cli/settings/secrets.h"
#include "api/cli/settings/setting_table.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

constexpr std::string_view config_setting = "config";

std::optional<std::string> find(const Environment& environment, std::string_view setting) {
  const auto found = environment.find(variable_for(setting));
  return found == environment.end() || found->second.empty() ? std::nullopt : std::optional{found->second};
}

Result<ServiceSettings> from_file(const ServeFlags& flags, const Environment& environment) {
  const std::optional<std::string> file = flags.config ? flags.config : find(environment, config_setting);
  if (!file) {
    return default_settings();
  }
  return read_text_file(*file)
      .map_error([&](Error error) {
        error.message.insert(0, (flags.config ? "--config" : variable_for(config_setting)) + ": ");
        return error;
      })
      .and_then([&](const std::string& text) { return parse_config(text, *file); })
      .map([&](ServiceSettings settings) {
        settings.config_file = *file;
        return settings;
      });
}

std::vector<SettingValue> given_by(const Environment& environment) {
  std::vector<SettingValue> given;
  for (const Setting& setting : all_settings()) {
    if (const std::optional<std::string> text = find(environment, setting.name)) {
      given.push_back({&setting, *text, variable_for(setting.name)});
    }
  }
  return given;
}

std::vector<SettingValue> given_by(const ServeFlags& flags) {
  std::vector<SettingValue> given;
  for (const Setting& setting : all_settings()) {
    if (const auto found = flags.values.find(std::string{setting.name}); found != flags.values.end()) {
      given.push_back({&setting, found->second, flag_for(found->first)});
    }
  }
  return given;
}

/// Makes the remote paths absolute, because workers may have another working folder, and reads the S3
/// secrets.
Result<ServiceSettings> with_remote_completed(ServiceSettings settings,
                                              const std::filesystem::path& usual_scratch_dir) {
  remote::AccessSettings& access = settings.remote;
  access.scratch_dir =
      std::filesystem::absolute(access.scratch_dir.empty() ? usual_scratch_dir : access.scratch_dir);
  if (!access.ca_file.empty()) {
    access.ca_file = std::filesystem::absolute(access.ca_file);
  }
  return with_s3_secrets(std::move(settings));
}

Result<ServiceSettings> completed(ServiceSettings settings) {
  for (const char* name : {"media_root", "state_dir"}) {
    if (!settings.origins.contains(name)) {
      return fail(errc::invalid_setting, fmt::format("serve needs {}, or {}, or {} in its --config file",
                                                     flag_for(name), variable_for(name), name));
    }
  }
  if (settings.database_url.empty() && settings.role != cluster::NodeRole::all) {
    return fail(settings.blame(
        "role", fail(errc::invalid_setting, "a node with one role needs others, and so a postgresql:// store")
                    .value()));
  }
  if (settings.database.empty()) {
    settings.database = settings.state_dir / "jobs.sqlite";
  }
  // SQLite gives some relative names, such as `:memory:`, a meaning of their own.
  settings.database = std::filesystem::absolute(settings.database);
  const std::filesystem::path state_dir = settings.state_dir;
  return with_remote_completed(std::move(settings), state_dir).and_then(with_secrets);
}

}  // namespace

Error ServiceSettings::blame(std::string_view setting, Error error) const {
  if (const auto found = origins.find(setting); found != origins.end()) {
    error.message = fmt::format("{}: {}", found->second, error.message);
  }
  return error;
}

bool is_node_name(std::string_view name) {
  const auto is_plain = [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) != 0; };
  return !name.empty() && name.size() <= longest_node_name && is_plain(name.front()) &&
         std::ranges::all_of(name, [&](char letter) {
           return is_plain(letter) || letter == '-' || letter == '_' || letter == '.';
         });
}

Environment take_environment() {
  Environment environment;
  const auto take = [&](std::string_view setting, bool secret) {
    const std::string name = variable_for(setting);
    // A blank variable is ignored. Otherwise it could override a token in the file, and so turn
    // authentication off.
    if (const char* value = std::getenv(name.c_str());
        value != nullptr && std::string_view{value}.find_first_not_of(" \t\r\n") != std::string_view::npos) {
      environment[name] = value;
    }
    if (secret) {
      ::unsetenv(name.c_str());
    }
  };
  take(config_setting, false);
  for (const Setting& setting : all_settings()) {
    // A database's URL may hold a password.
    take(setting.name, setting.secret || setting.name == "store");
  }
  return environment;
}

Result<ServiceSettings> load_settings(const ServeFlags& flags, const Environment& environment) {
  return from_file(flags, environment)
      .and_then(
          [&](ServiceSettings settings) { return overridden(std::move(settings), given_by(environment)); })
      .and_then([&](ServiceSettings settings) { return overridden(std::move(settings), given_by(flags)); })
      .and_then(completed);
}

Result<ServiceSettings> load_remote_settings(const Environment& environment) {
  // /tmp is often held in memory.
  const char* temporary = std::getenv("TMPDIR");
  const char* scratch_dir = temporary != nullptr && *temporary != '\0' ? temporary : "/var/tmp";
  return from_file({}, environment)
      .and_then(
          [&](ServiceSettings settings) { return overridden(std::move(settings), given_by(environment)); })
      .and_then(
          [&](ServiceSettings settings) { return with_remote_completed(std::move(settings), scratch_dir); });
}

Result<std::string> load_client_token(const std::optional<std::string>& token_file, Environment environment) {
  std::erase_if(environment, [](const auto& variable) {
    return variable.first != variable_for("token") && variable.first != variable_for("token_file");
  });
  ServeFlags flags;
  if (token_file) {
    flags.values["token_file"] = *token_file;
  }
  return overridden({}, given_by(environment))
      .and_then([&](ServiceSettings settings) { return overridden(std::move(settings), given_by(flags)); })
      .and_then(with_secrets)
      .map([](const ServiceSettings& settings) {
        return settings.tokens.empty() ? "" : settings.tokens.front();
      });
}

}  // namespace tidepool::cli
