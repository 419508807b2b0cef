#include "api/http/access.h"

#include <algorithm>
#include <array>

#include <arpa/inet.h>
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

/// The time taken does not depend on how much of `offered` is right, nor on which token it is.
bool is_among(const std::string& offered, const std::vector<std::string>& tokens) {
  bool found = false;
  for (const std::string& token : tokens) {
    const std::string padded = offered + std::string(token.size(), '\0');
    const auto difference =
        static_cast<std::size_t>(CRYPTO_memcmp(padded.data(), token.data(), token.size()));
    found |= (difference | (offered.size() ^ token.size())) == 0;
  }
  return found;
}

/// Empty when there is none.
std::string bearer_token(const Request& request) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string value = request.header("Authorization").value_or("");
  const std::size_t start = value.find_first_not_of(' ', scheme.size());
  return start != std::string::npos && same_name(value.substr(0, scheme.size()), scheme) ? value.substr(start)
                                                                                         : "";
}

bool is_public(const Request& request) {
  const std::string_view path = std::string_view{request.target}.substr(0, request.target.find('?'));
  return (request.method == "GET" || request.method == "HEAD") &&
         (std::ranges::find(public_paths, path) != public_paths.end() || find_web_file(path) != nullptr);
}

/// A browser never adds a bearer token by itself, so where the request comes from does not matter.
Result<> check_token(const Request& request, const std::vector<std::string>& tokens) {
  const std::string token = bearer_token(request);
  if (is_public(request) || (!token.empty() && is_among(token, tokens))) {
    return {};
  }
  return fail(errc::unauthorized, token.empty() ? "send a token, in the header 'Authorization: Bearer TOKEN'"
                                                : "the token is not one of this service's");
}

/// Whether a `Host` header has a name that no DNS server can point elsewhere.
bool names_loopback(std::string host) {
  const std::size_t colon = host.find_last_not_of("0123456789");
  if (colon != std::string::npos && host[colon] == ':') {
    host.resize(colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) {
    in6_addr address{};
    return ::inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &address) == 1 &&
           IN6_IS_ADDR_LOOPBACK(&address);
  }
  in_addr address{};
  return same_name(host, "localhost") || (::inet_pton(AF_INET, host.c_str(), &address) == 1 &&
                                          ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET);
}

/// The page that had the link cannot read the reply.
bool follows_link(const Request& request) {
  return request.method == "GET" && request.header("Sec-Fetch-Mode") == "navigate" &&
         request.header("Sec-Fetch-Dest") == "document";
}

/// A web page may send requests to its visitor's loopback address. By DNS rebinding it can even make them
/// same-origin, and then only `Host` gives it away. Browsers always send that.
Result<> check_local(const Request& request) {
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
  const std::optional<std::string> origin = request.header("Origin");
  const std::string site = request.header("Sec-Fetch-Site").value_or("none");
  if ((origin && !(host && same_name(*origin, "http://" + *host))) ||
      (site != "none" && site != "same-origin" && !follows_link(request))) {
    return fail(errc::forbidden_origin, "pages of another origin may not use this service");
  }
  return {};
}

/// Jobs read and write files as the service's user, so only those who could do that themselves may ask.
Result<> check_user(const Request& request) {
  if (is_public(request) || request.user == ::geteuid() || request.user == uid_t{0}) {
    return {};
  }
  return fail(errc::forbidden_user,
              fmt::format("a service without a token answers only its own user and root, and {}; {}",
                          request.user ? fmt::format("this request is from user {}", *request.user)
                                       : "the kernel does not say whose this request is",
                          token_advice));
}

Response denial_reply(const Request& request, const Error& error) {
  Response response = problem(error);
  if (error.is(errc::unauthorized)) {
    response.headers.emplace_back("WWW-Authenticate",
                                  bearer_token(request).empty()
                                      ? R"(Bearer realm="tidepool")"
                                      : R"(Bearer realm="tidepool", error="invalid_token")");
  }
  return response;
}

class Guard {
 public:
  Guard(AccessOptions options, Router inner) : options_(std::move(options)), inner_(std::move(inner)) {}

  Work operator()(Request request) {
    const Result<> allowed = options_.tokens.empty()
                                 ? check_local(request).and_then([&] { return check_user(request); })
                                 : check_token(request, options_.tokens);
    if (allowed) {
      return inner_(std::move(request));
    }
    tell_of(request, allowed.error());
    return refusal(denial_reply(request, allowed.error()));
  }

 private:
  using Clock = std::chrono::steady_clock;

  void tell_of(const Request& request, const Error& error) {
    ++untold_;
    if (const Clock::time_point now = Clock::now(); options_.on_denial && now >= quiet_until_) {
      quiet_until_ = now + options_.denial_interval;
      options_.on_denial({error, request.client, std::exchange(untold_, 0)});
    }
  }

  AccessOptions options_;
  Router inner_;
  std::size_t untold_ = 0;
  Clock::time_point quiet_until_;
};

}  // namespace

Router guard(const AccessOptions& options, Router inner) { return Guard{options, std::move(inner)}; }

}  // namespace tidepool::http
