#include "api/http/access.h"

#include <algorithm>
#include <array>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <nettle/memops.h>
#include <nettle/sha2.h>

#include "api/http/problem.h"

namespace tidepool::http {
namespace {

using namespace std::string_view_literals;

constexpr std::array public_paths{"/healthz"sv, "/readyz"sv, "/openapi.yaml"sv};
constexpr std::array proxy_headers{
    "Forwarded"sv, "Via"sv, "X-Forwarded-For"sv, "X-Forwarded-Host"sv, "X-Forwarded-Proto"sv, "X-Real-IP"sv};

/// Tokens are compared by their digests, so that the time taken does not even tell their length.
using Digest = std::array<std::uint8_t, SHA256_DIGEST_SIZE>;

Digest digest_of(std::string_view text) {
  sha256_ctx context{};
  sha256_init(&context);
  sha256_update(&context, text.size(), reinterpret_cast<const std::uint8_t*>(text.data()));
  Digest digest{};
  sha256_digest(&context, digest.size(), digest.data());
  return digest;
}

bool is_among(const Digest& offered, const std::vector<Digest>& tokens) {
  int found = 0;
  for (const Digest& token : tokens) {
    found |= memeql_sec(offered.data(), token.data(), token.size());
  }
  return found != 0;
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
         std::ranges::find(public_paths, path) != public_paths.end();
}

/// A browser never adds a bearer token by itself, so where the request comes from does not matter.
std::optional<Response> check_token(const Request& request, const std::vector<Digest>& tokens) {
  const std::string token = bearer_token(request);
  if (is_public(request) || (!token.empty() && is_among(digest_of(token), tokens))) {
    return std::nullopt;
  }
  Response response =
      problem(errc::unauthorized, token.empty() ? "send a token, in the header 'Authorization: Bearer TOKEN'"
                                                : "the token is not one of this service's");
  response.headers.emplace_back(
      "WWW-Authenticate",
      token.empty() ? R"(Bearer realm="tidepool")" : R"(Bearer realm="tidepool", error="invalid_token")");
  return response;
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
std::optional<Response> check_local(const Request& request) {
  if (std::ranges::any_of(proxy_headers, [&](auto name) { return request.header(name).has_value(); })) {
    return problem(
        errc::forbidden_host,
        fmt::format("a service without a token takes no requests through a proxy; {}", token_advice));
  }
  const std::optional<std::string> host = request.header("Host");
  if (host && !names_loopback(*host)) {
    return problem(
        errc::forbidden_host,
        fmt::format("a service without a token answers only as localhost or a loopback address; {}",
                    token_advice));
  }
  const std::optional<std::string> origin = request.header("Origin");
  const std::string site = request.header("Sec-Fetch-Site").value_or("none");
  if ((origin && !(host && same_name(*origin, "http://" + *host))) ||
      (site != "none" && site != "same-origin" && !follows_link(request))) {
    return problem(errc::forbidden_origin, "pages of another origin may not use this service");
  }
  return std::nullopt;
}

}  // namespace

Router guard(const AccessOptions& options, Router inner) {
  std::vector<Digest> tokens(options.tokens.size());
  std::ranges::transform(options.tokens, tokens.begin(), digest_of);
  return [tokens = std::move(tokens), inner = std::move(inner)](Request request) {
    std::optional<Response> refused = tokens.empty() ? check_local(request) : check_token(request, tokens);
    return refused ? refusal(std::move(*refused)) : inner(std::move(request));
  };
}

}  // namespace tidepool::http
