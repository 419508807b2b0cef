#include "api/cli/client/connection.h"

#include <cctype>

#include <fmt/format.h>

#include "api/cli/client/errors.h"
#include "service/net/easy.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

/// A page of jobs ends soon after 4 MiB.
constexpr Bytes largest_reply = mib(64);
constexpr std::size_t longest_url = kib(64).count();
constexpr long connect_seconds = 10;

std::size_t take_body(char* data, std::size_t /*one*/, std::size_t size, void* into) noexcept {
  std::string& body = *static_cast<std::string*>(into);
  try {
    return body.append(data, size).size() <= largest_reply.count() ? size : 0;
  } catch (const std::exception&) {
    return 0;
  }
}

/// The outcome of the one transfer that `multi` has. Empty if it was stopped, or libcurl failed.
std::optional<CURLcode> finish(const net::Multi& multi, const std::stop_token& stop) {
  constexpr int longest_wait_ms = 1000;
  const std::stop_callback wake{stop, [&] { curl_multi_wakeup(multi.get()); }};
  for (int count = 0; !stop.stop_requested() && curl_multi_perform(multi.get(), &count) == CURLM_OK;) {
    if (const CURLMsg* message = curl_multi_info_read(multi.get(), &count)) {
      return message->data.result;
    }
    curl_multi_poll(multi.get(), nullptr, 0, longest_wait_ms, nullptr);
  }
  return std::nullopt;
}

tl::unexpected<Error> failure(CURLcode code, const std::string& url) {
  const auto unreachable = [&](std::string_view advice) {
    return fail(errc::service_unreachable,
                fmt::format("cannot reach a service at {}: {}{}", url, net::cause_of(code), advice));
  };
  switch (code) {
    case CURLE_SSL_CACERT_BADFILE:
      return fail(errc::invalid_setting,
                  "cannot read certificates in PEM from --ca-file or TIDEPOOL_CA_FILE");
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
      return fail(errc::unexpected_reply,
                  fmt::format("{} is not a Tidepool service: it does not speak HTTP", url));
    case CURLE_WRITE_ERROR:
      return fail(errc::unexpected_reply,
                  fmt::format("{} is not a Tidepool service: its reply is larger than {}", url,
                              to_string(largest_reply)));
    case CURLE_COULDNT_CONNECT:
    case CURLE_COULDNT_RESOLVE_HOST:
      return unreachable("; start one with `tidepool serve`, or name another with --url or TIDEPOOL_URL");
    case CURLE_PEER_FAILED_VERIFICATION:
      return unreachable("; --ca-file names a private authority to trust");
    default:
      return unreachable("");
  }
}

}  // namespace

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    encoded += std::isalnum(byte) != 0 ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

Result<Connection> Connection::open(Options options) {
  return net::Multi::create().map(
      [&](net::Multi multi) { return Connection{std::move(options), std::move(multi)}; });
}

Result<Connection::Reply> Connection::send(const Request& request, const std::stop_token& stop) {
  const Result<net::Url> url =
      net::Url::parse(options_.url + request.target, {"the request's URL", "", longest_url});
  if (!url) {
    return fail(errc::invalid_setting, url.error().message);
  }
  std::vector<std::string> headers = request.headers;
  if (!options_.token.empty()) {
    headers.push_back("Authorization: Bearer " + options_.token);
  }
  if (request.body) {
    headers.emplace_back("Content-Type: application/json");
  }
  std::string body;
  net::Easy easy{multi_, *url, std::move(headers)};
  easy.set(CURLOPT_CONNECTTIMEOUT, connect_seconds);
  easy.set(CURLOPT_TIMEOUT_MS, static_cast<long>(options_.timeout.count()));
  easy.set(CURLOPT_WRITEFUNCTION, &take_body);
  easy.set(CURLOPT_WRITEDATA, &body);
  if (!options_.ca_file.empty()) {
    easy.set(CURLOPT_CAINFO, options_.ca_file.c_str());
  }
  if (request.body) {
    easy.set(CURLOPT_POSTFIELDS, request.body->c_str());
  }
  return easy.start().and_then([&]() -> Result<Reply> {
    const std::optional<CURLcode> code = finish(multi_, stop);
    if (!code) {
      return stop.stop_requested() ? fail(errc::interrupted, "the request was interrupted")
                                   : net::no_request("its multi handle failed");
    }
    if (*code != CURLE_OK) {
      return failure(*code, options_.url);
    }
    return Reply{easy.status(), std::move(body)};
  });
}

}  // namespace tidepool::cli
