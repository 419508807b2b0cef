#include "api/cli/settings/secrets.h"

#include <algorithm>

#include <fmt/format.h>

#include "api/cli/options/text_file.h"
#include "api/cli/settings/setting_table.h"
#include "pool/text.h"
#include "service/queue/errors.h"
#include "service/wire/text.h"

namespace tidepool::cli {
namespace {

constexpr std::size_t shortest_network_token = 16;
/// Well below the header size that this server and common proxies accept.
constexpr std::size_t longest_token = 4096;

struct SecretLine {
  std::string text;
  /// The line number in the secret's file, or 0 if it did not come from a file.
  std::size_t line = 0;
};

/// `name` is the setting that is wrong.
tl::unexpected<Error> refuse(const ServiceSettings& settings, const std::string& name,
                             const SecretSource& source, std::string cause, std::size_t line = 0) {
  if (line != 0) {
    cause = fmt::format("{}, line {}: {}", source.file.native(), line, cause);
  }
  return fail(settings.blame(name, fail(errc::invalid_setting, std::move(cause)).value()));
}

/// The lines that are not blank, trimmed.
std::vector<SecretLine> lines_of(std::string_view text) {
  std::vector<SecretLine> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    // Concatenated files may have a byte order mark at the start of any line.
    if (const std::string_view secret = trimmed(wire::without_byte_order_mark(line)); !secret.empty()) {
      lines.push_back({std::string{secret}, number});
    }
  }
  return lines;
}

Result<std::vector<SecretLine>> read(const ServiceSettings& settings, const std::string& name,
                                     const SecretSource& source) {
  if (source.file.empty()) {
    const std::string_view text = trimmed(source.text);
    std::vector<SecretLine> lines;
    if (!text.empty()) {
      lines.push_back({std::string{text}});
    }
    return lines;
  }
  const Result<std::string> text = read_text_file(source.file);
  if (!text) {
    // The file's name is left out, in case the user gave the secret itself by mistake.
    const std::string& message = text.error().message;
    return refuse(settings, name, source, "cannot read the file" + message.substr(message.rfind(": ")));
  }
  // Only nulls are refused here, because a webhook key or a comment may hold any other bytes.
  if (text->find('\0') != std::string::npos) {
    return refuse(settings, name, source, std::string{wire::not_utf8_text});
  }
  return lines_of(*text);
}

bool is_visible(char letter) { return letter > ' ' && letter <= '~'; }

Result<> read_tokens(ServiceSettings& settings) {
  const SecretSource& source = settings.token_source;
  return read(settings, "token", source).and_then([&](const std::vector<SecretLine>& secrets) -> Result<> {
    for (const auto& [text, line] : secrets) {
      if (line != 0 && text.starts_with('#')) {
        continue;
      }
      if (text.size() > longest_token || !std::ranges::all_of(text, is_visible)) {
        return refuse(
            settings, "token", source,
            fmt::format("a token goes in a header, so it must be at most {} ASCII letters, digits and "
                        "signs, with no spaces",
                        longest_token),
            line);
      }
      settings.tokens.push_back(text);
    }
    return {};
  });
}

Result<> read_webhook_secret(ServiceSettings& settings) {
  const SecretSource& source = settings.webhook_secret_source;
  return read(settings, "webhook_secret", source)
      .and_then([&](const std::vector<SecretLine>& secrets) -> Result<> {
        if (secrets.size() > 1) {
          return refuse(settings, "webhook_secret", source, "the secret must be one line", secrets[1].line);
        }
        if (!secrets.empty()) {
          settings.webhook_secret = secrets.front().text;
        } else if (!settings.webhook_hosts.empty()) {
          return refuse(settings, "webhook_hosts", {},
                        fmt::format("webhooks are signed, so they need a secret that is not empty: give "
                                    "--webhook-secret-file or {}",
                                    variable_for("webhook_secret")));
        }
        return {};
      });
}

Result<> read_s3_secret(const ServiceSettings& settings, const std::string& name, const SecretSource& source,
                        std::string& into) {
  return read(settings, name, source).and_then([&](const std::vector<SecretLine>& secrets) -> Result<> {
    into = secrets.empty() ? "" : secrets.front().text;
    if (secrets.size() > 1 || !std::ranges::all_of(into, is_visible)) {
      return refuse(settings, name, source, "it must be one line of ASCII, with no spaces");
    }
    return {};
  });
}

}  // namespace

Result<ServiceSettings> with_s3_secrets(ServiceSettings settings) {
  remote::Credentials& key = settings.remote.credentials;
  return read_s3_secret(settings, "s3_secret_access_key", settings.s3_secret_source, key.secret_access_key)
      .and_then([&] {
        return read_s3_secret(settings, "s3_session_token", settings.s3_token_source, key.session_token);
      })
      .and_then([&]() -> Result<ServiceSettings> {
        if (!key.access_key_id.empty() && key.secret_access_key.empty()) {
          return refuse(settings, "s3_access_key_id", {},
                        fmt::format("the key needs its secret, in s3_secret_access_key_file or {}",
                                    variable_for("s3_secret_access_key")));
        }
        if (key.access_key_id.empty() && !(key.secret_access_key + key.session_token).empty()) {
          return refuse(settings, key.secret_access_key.empty() ? "s3_session_token" : "s3_secret_access_key",
                        {}, "it needs s3_access_key_id too");
        }
        return std::move(settings);
      });
}

Result<ServiceSettings> with_secrets(ServiceSettings settings) {
  return read_tokens(settings).and_then([&] { return read_webhook_secret(settings); }).map([&] {
    return std::move(settings);
  });
}

Result<> check_tokens_for_network(const ServiceSettings& settings) {
  constexpr std::string_view advice = "`openssl rand -hex 32` makes a good one";
  if (settings.tokens.empty()) {
    return refuse(settings, "listen", {},
                  fmt::format("an address that is not loopback needs a token, in --token-file or {}; {}",
                              variable_for("token"), advice));
  }
  const auto is_short = [](const std::string& token) { return token.size() < shortest_network_token; };
  if (const auto weak = std::ranges::find_if(settings.tokens, is_short); weak != settings.tokens.end()) {
    return refuse(
        settings, "token", settings.token_source,
        fmt::format("off loopback a token needs at least {} characters, and token {} of {} has fewer; {}",
                    shortest_network_token, weak - settings.tokens.begin() + 1, settings.tokens.size(),
                    advice));
  }
  return {};
}

}  // namespace tidepool::cli
