#include "api/cli/client/connection.h"

#include <fmt/format.h>

#include "api/cli/client/errors.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

/// The service ends a page of jobs soon after 4 MiB, so its replies are far smaller than this.
constexpr Bytes largest_reply = mib(64);
constexpr std::size_t longest_url = kib(64).count();
constexpr std::chrono::seconds connect_timeout{10};

tl::unexpected<Error> failure(const net::TransferReply& reply, const std::string& url) {
  const auto unreachable = [&](std::string_view advice) {
    return fail(errc::service_unreachable,
                fmt::format("cannot reach a service at {}: {}{}", url, net::cause_of(reply.code), advice));
  };
  switch (reply.code) {
    case CURLE_SSL_CACERT_BADFILE:
      return fail(errc::invalid_setting,
                  "cannot read certificates in PEM from --ca-file or TIDEPOOL_CA_FILE");
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
      return fail(errc::unexpected_reply,
                  fmt::format("{} is not a Tidepool service: it does not speak HTTP", url));
    case CURLE_WRITE_ERROR:
      return fail(errc::unexpected_reply,
                  fmt::format("{} is not a Tidepool service: {}", url,
                              reply.overflow == net::TransferReply::Overflow::headers
                                  ? "the headers of its reply are too long"
                                  : "its reply is larger than " + to_string(largest_reply)));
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

Result<ServiceConnection> ServiceConnection::open(ConnectionOptions options) {
  return net::TransferLoop::create().map(
      [&](net::TransferLoop loop) { return ServiceConnection{std::move(options), std::move(loop)}; });
}

Result<net::TransferReply> ServiceConnection::send(const ServiceRequest& request,
                                                   const std::stop_token& stop) {
  const Result<net::Url> url =
      net::Url::parse(options_.url + request.target, {"the request's URL", "", longest_url});
  if (!url) {
    return fail(errc::invalid_setting, url.error().message);
  }
  net::TransferRequest transfer{.headers = request.headers,
                                .body_limit = largest_reply,
                                .ca_file = options_.ca_file,
                                .timeout = options_.timeout,
                                .connect_timeout = connect_timeout};
  if (!options_.token.empty()) {
    transfer.headers.push_back("Authorization: Bearer " + options_.token);
  }
  if (request.body) {
    transfer.method = "POST";
    transfer.headers.emplace_back("Content-Type: application/json");
    transfer.body = net::RequestBody::of(*request.body);
  }
  Result<net::TransferReply> reply = loop_.run(*url, std::move(transfer), stop);
  if (!reply && reply.error().is(errc::cancelled)) {
    return fail(errc::interrupted, "the request was interrupted");
  }
  if (reply && reply->code != CURLE_OK) {
    return failure(*reply, options_.url);
  }
  return reply;
}

}  // namespace tidepool::cli
