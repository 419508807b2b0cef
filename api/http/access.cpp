#include "api/http/access.h"

#include <algorithm>
#include <array>

#include <boost/beast/core/string.hpp>
#include <boost/url/authority_view.hpp>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include "api/http/problem.h"
#include "api/http/web_files.h"

namespace tidepool::http {
namespace {

using namespace std::string_view_literals;

constexpr std::array public_paths{"/healthz"sv, "/readyz"sv, "/openapi.yaml"sv};
constexpr std::array proxy_headers{
    "Forwarded"sv, "Via"sv, "X-Forwarded-For"sv, "X-Forwarded-Host"sv, "X-Forwarded-Proto"sv, "X-Real-IP"sv};

/// Compares in constant time, so the timing reveals neither how much of `offered` is right nor which token it
/// matches.
bool matches_a_token(const std::string& offered, const std::vector<std::string>& tokens) {
  bool found = false;
  for (const std::string& token : tokens) {
    const std::string padded = offered + std::string(token.size(), '\0');
    const auto difference =
        static_cast<std::size_t>(CRYPTO_memcmp(padded.data(), token.data(), token.size()));
    found |= (difference | (offered.size() ^ token.size())) == 0;
  }
  return found;
}

/// The route checks the link's signature, which stands in for a token and allows any origin.
bool reads_signed_link(const ServerRequest& request) {
  return (request.method == "GET" || request.method == "HEAD" || request.method == "OPTIONS") &&
         request.target.starts_with(signed_link_prefix);
}

bool is_public(const ServerRequest& request) {
  const std::string_view path = std::string_view{request.target}.substr(0, request.target.find('?'));
  return (request.method == "GET" || request.method == "HEAD") &&
         (std::ranges::find(public_paths, path) != public_paths.end() || find_web_file(path) != nullptr);
}

/// A browser never adds a bearer token by itself, so the request's origin need not be checked.
Result<> check_token(const ServerRequest& request, const std::vector<std::string>& tokens) {
  const std::string token = bearer_token(request);
  if (is_public(request) || reads_signed_link(request) ||
      (!token.empty() && matches_a_token(token, tokens))) {
    return {};
  }
  return fail(errc::unauthorized, token.empty() ? "send a token, in the header 'Authorization: Bearer TOKEN'"
                                                : "the token is not one of this service's");
}

/// Whether a `Host` header is `localhost` or a loopback address. DNS cannot point these at another machine.
bool names_loopback(std::string_view header) {
  using boost::urls::host_type;
  const auto host = boost::urls::parse_authority(header);
  return host && !host->has_userinfo() &&
         (boost::beast::iequals(std::string_view{host->encoded_host()}, "localhost") ||
          (host->host_type() == host_type::ipv4 && host->host_ipv4_address().is_loopback()) ||
          (host->host_type() == host_type::ipv6 && host->host_ipv6_address().is_loopback()));
}

/// Following a link is harmless, because the page that has the link cannot read the reply.
bool follows_link(const ServerRequest& request) {
  return request.method == "GET" && request.header("Sec-Fetch-Mode") == "navigate" &&
         request.header("Sec-Fetch-Dest") == "document";
}

/// Keeps out web pages, which can send requests to their visitor's loopback address. With DNS rebinding those
/// requests even count as same-origin, and only the `Host` header, which browsers always send, reveals them.
Result<> check_local(const ServerRequest& request) {
  if (std::ranges::any_of(proxy_headers, [&](auto name) { return request.header(name).has_value(); })) {
    return fail(errc::forbidden_host,
                fmt::format("a service without a token takes no requests through a proxy; {}", token_advice));
  }
  const std::optional<std::string> host = request.header("Host");
  if (host && !names_loopback(*host)) {
    return fail(errc::forbidden_host,
                fmt::format("a service without a token answers only as localhost or a loopback address; {}",
                            token_advice));
  }
  if (reads_signed_link(request)) {
    return {};
  }
  const std::optional<std::string> origin = request.header("Origin");
  const std::string site = request.header("Sec-Fetch-Site").value_or("none");
  if ((origin && !(host && boost::beast::iequals(*origin, "http://" + *host))) ||
      (site != "none" && site != "same-origin" && !follows_link(request))) {
    return fail(errc::forbidden_origin, "pages of another origin may not use this service");
  }
  return {};
}

/// Jobs read and write files as the service's user, so only users who have those rights anyway are allowed.
Result<> check_user(const ServerRequest& request) {
  if (is_public(request) || request.user == ::geteuid() || request.user == uid_t{0}) {
    return {};
  }
  return fail(errc::forbidden_user,
              fmt::format("a service without a token answers only its own user and root, and {}; {}",
                          request.user ? fmt::format("this request is from user {}", *request.user)
                                       : "the kernel does not say whose this request is",
                          token_advice));
}

Response denial_reply(const ServerRequest& request, const Error& error) {
  Response response = problem(error);
  if (error.is(errc::unauthorized)) {
    response.headers.emplace_back("WWW-Authenticate",
                                  bearer_token(request).empty()
                                      ? R"(Bearer realm="tidepool")"
                                      : R"(Bearer realm="tidepool", error="invalid_token")");
  }
  return response;
}

class AccessGuard {
 public:
  AccessGuard(AccessOptions options, Router inner) : options_(std::move(options)), inner_(std::move(inner)) {}

  Work operator()(ServerRequest request) {
    const Result<> allowed = options_.tokens.empty()
                                 ? check_local(request).and_then([&] { return check_user(request); })
                                 : check_token(request, options_.tokens);
    if (allowed) {
      return inner_(std::move(request));
    }
    report_denial(request, allowed.error());
    return refusal(denial_reply(request, allowed.error()));
  }

 private:
  void report_denial(const ServerRequest& request, const Error& error) {
    ++unreported_;
    if (const auto now = options_.clock(); options_.on_denial && now >= quiet_until_) {
      quiet_until_ = now + options_.denial_interval;
      options_.on_denial({error, request.client, std::exchange(unreported_, 0)});
    }
  }

  AccessOptions options_;
  Router inner_;
  std::size_t unreported_ = 0;
  std::chrono::steady_clock::time_point quiet_until_;
};

}  // namespace

std::string bearer_token(const ServerRequest& request) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string value = request.header("Authorization").value_or("");
  const std::size_t start = value.find_first_not_of(' ', scheme.size());
  return start != std::string::npos && boost::beast::iequals(value.substr(0, scheme.size()), scheme)
             ? value.substr(start)
             : "";
}

Router guard(const AccessOptions& options, Router inner) { return AccessGuard{options, std::move(inner)}; }

}  // namespace tidepool::http
