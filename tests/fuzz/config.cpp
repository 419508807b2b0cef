// The input is the text of a configuration file.

#include <algorithm>

#include <fmt/format.h>

#include "api/cli/options/flag_values.h"
#include "api/cli/settings/setting_table.h"
#include "service/queue/errors.h"
#include "tests/fuzz/target.h"

namespace tidepool::test {
namespace {

constexpr std::string_view file = "/etc/tidepool/a.toml";

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

void check_refusal(const Error& error, std::string_view text) {
  require_clear_refusal(error);
  require(error.is(errc::invalid_setting) && error.message.starts_with(file), "a refusal names the file",
          error.message);
  const std::string lead = fmt::format("{}, line ", file);
  require(error.message.starts_with(lead), "a refusal gives the line", error.message);
  const long line = std::stol(error.message.substr(lead.size()));
  require(line >= 1 && line <= std::ranges::count(text, '\n') + 1, "that line is in the file", error.message);
}

void check_settings(const cli::ServiceSettings& settings) {
  require(settings.max_jobs > 0 && settings.max_queued > 0 && settings.max_connections > 0 &&
              settings.max_body > Bytes{} && settings.max_upload > Bytes{},
          "no limit shuts everything out");
  for (const auto time :
       {settings.stall_timeout, settings.idle_timeout, settings.retention.value_or(settings.stall_timeout)}) {
    require(time.count() > 0 && time <= cli::longest_duration, "a time is in range");
  }
  for (const std::filesystem::path& path :
       {settings.media_root, settings.state_dir, settings.database, settings.token_source.file,
        settings.webhook_secret_source.file, std::filesystem::path{settings.presets_dir.value_or("")}}) {
    require(path.empty() || path.is_absolute(), "a path does not depend on the working folder",
            path.native());
    require(path.native().find('\0') == std::string::npos, "the kernel reads all of a path", path.native());
  }
  require(cli::limits_from(settings.budget).has_value(), "the budgets are sizes");
  for (const auto& [name, origin] : settings.origins) {
    require(cli::find_setting(name) != nullptr && origin.starts_with(file), "a setting has its origin",
            origin);
  }
}

void check_saved_on_windows(std::string_view text, const cli::ServiceSettings& settings) {
  if (has(text, "\r") || has(text, "\xEF\xBB\xBF")) {
    return;
  }
  std::string saved = "\xEF\xBB\xBF";
  for (const char letter : text) {
    saved += letter == '\n' ? "\r\n" : std::string(1, letter);
  }
  const Result<cli::ServiceSettings> again = cli::parse_config(saved, file);
  require(again && again->origins == settings.origins && again->media_root == settings.media_root &&
              again->token_source.text == settings.token_source.text,
          "a byte order mark and CRLF change nothing", again ? "" : again.error().message);
}

/// No error may quote a token, whether the input comes before the token, after it, or on its line.
void check_secret_is_not_echoed(std::string_view text) {
  constexpr std::string_view secret = "kq7Zr2vXw9TfL4hB8mNc3sYd";
  if (has(text, secret)) {
    return;
  }
  for (const std::string& with_secret :
       {fmt::format("{}\ntoken = '{}'\n", text, secret), fmt::format("token = \"{}{}", secret, text),
        fmt::format("token = {}{}", secret, text)}) {
    const Result<cli::ServiceSettings> settings = cli::parse_config(with_secret, file);
    require(settings || !has(settings.error().message, secret), "no refusal repeats a token", with_secret);
  }
}

}  // namespace

void fuzz(std::string_view input) {
  if (const Result<cli::ServiceSettings> settings = cli::parse_config(input, file)) {
    check_settings(*settings);
    check_saved_on_windows(input, *settings);
  } else {
    check_refusal(settings.error(), input);
  }
  check_secret_is_not_echoed(input);
}

}  // namespace tidepool::test
