#include "service/net/url.h"

#include <algorithm>
#include <charconv>

#include <curl/curl.h>
#include <fmt/format.h>
#include <tidepool/pipeline/errors.h>

namespace tidepool::net {
namespace {

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::optional<std::string> part_of(CURLU* url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  const CURLUcode code = curl_url_get(url, part, &text, flags);
  const CurlText owned{text, curl_free};
  return code == CURLUE_OK ? std::optional<std::string>{text} : std::nullopt;
}

/// libcurl decodes percent-escapes in a host name, and maps non-ASCII letters to others when it connects.
/// Such a name could pass a host list as one host and reach another.
bool is_plain(const std::string& host) {
  return host.starts_with('[') ||
         (!host.empty() && !host.starts_with('.') && host.find("..") == std::string::npos &&
          host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos);
}

}  // namespace

Result<Url> Url::parse(const std::string& text, const Use& use) {
  const auto invalid = [&](std::string_view why) {
    return fail(errc::invalid_job, fmt::format("{} {}", use.subject, why), use.field);
  };
  if (text.size() > use.longest) {
    return invalid(fmt::format("is longer than {} characters", use.longest));
  }
  if (std::ranges::any_of(text,
                          [](unsigned char byte) { return byte <= ' ' || byte >= 0x7f || byte == '\\'; })) {
    return invalid("has a space, a backslash or a character that is not printable ASCII; percent-encode it");
  }
  Url url;
  url.handle_.reset(curl_url(), curl_url_cleanup);
  if (!url.handle_) {
    return fail(errc::out_of_memory, "there is no memory to read a URL");
  }
  const CURLUcode code =
      curl_url_set(url.handle(), CURLUPART_URL, text.c_str(), use.takes_login ? 0 : CURLU_DISALLOW_USER);
  if (code == CURLUE_USER_NOT_ALLOWED) {
    return invalid(fmt::format("must not have a user or a password{}", use.advice_on_login));
  }
  if (code != CURLUE_OK && code != CURLUE_BAD_SCHEME && code != CURLUE_UNSUPPORTED_SCHEME) {
    const bool has_login = use.takes_login && text.find('@') != std::string::npos;
    return invalid(
        fmt::format("is malformed: {}{}", curl_url_strerror(code),
                    has_login ? "; percent-encode any /, ?, # or @ in its user and password" : ""));
  }
  const std::optional<std::string> scheme = part_of(url.handle(), CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") {
    return invalid("must start with https:// or http://");
  }
  url.host_ = part_of(url.handle(), CURLUPART_HOST).value_or("");
  for (char& letter : url.host_) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  const std::string port = part_of(url.handle(), CURLUPART_PORT, CURLU_DEFAULT_PORT).value_or("");
  std::from_chars(port.data(), port.data() + port.size(), url.port_);
  if (!is_plain(url.host_) || url.port_ == 0 || part_of(url.handle(), CURLUPART_ZONEID)) {
    return invalid("has no valid host and port");
  }
  url.is_secure_ = scheme == "https";
  const std::optional<std::string> user = part_of(url.handle(), CURLUPART_USER, CURLU_URLDECODE);
  const std::optional<std::string> password = part_of(url.handle(), CURLUPART_PASSWORD, CURLU_URLDECODE);
  if (user || password) {
    url.login_ = {user.value_or(""), password.value_or("")};
  }
  curl_url_set(url.handle(), CURLUPART_USER, nullptr, 0);
  curl_url_set(url.handle(), CURLUPART_PASSWORD, nullptr, 0);
  return url;
}

std::string percent_encoded(const std::string& text) {
  const CurlText encoded{curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size())), curl_free};
  return encoded ? encoded.get() : throw std::bad_alloc{};
}

std::string percent_decoded(const std::string& text) {
  int size = 0;
  const CurlText decoded{curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size),
                         curl_free};
  return decoded ? std::string(decoded.get(), static_cast<std::size_t>(size)) : throw std::bad_alloc{};
}

}  // namespace tidepool::net
