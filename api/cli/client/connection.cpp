// How a `Service` is found, and how a request reaches it.
#include <cstdlib>
#include <utility>

#include <fmt/format.h>

#include "api/cli/client/errors.h"
#include "api/cli/client/service.h"
#include "api/cli/options/flag_values.h"
#include "api/cli/settings/settings.h"
#include "pool/text.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

/// The service ends a page of jobs soon after 4 MiB, so its replies are far smaller than this.
constexpr Bytes largest_reply = mib(64);
constexpr std::size_t longest_url = kib(64).count();
constexpr std::chrono::seconds connect_timeout{10};

/// A blank variable counts as unset.
std::optional<std::string> flag_or(const std::optional<std::string>& flag, const char* variable) {
  const char* value = std::getenv(variable);
  return flag || value == nullptr || trimmed(value).empty() ? flag : std::string{trimmed(value)};
}

/// A bare `HOST:PORT`, as `--listen` takes it, means plain HTTP.
Result<std::string> url_from(const ServiceOptions& options) {
  const char* origin = options.url ? "--url" : "TIDEPOOL_URL";
  std::string text = flag_or(options.url, "TIDEPOOL_URL").value_or(std::string{default_address});
  text.insert(0, text.find("://") == std::string::npos ? "http://" : "");
  const Result<net::Url> url =
      net::Url::parse(text, {.subject = origin,
                             .field = "",
                             .advice_on_login = "; a token goes in TIDEPOOL_TOKEN or --token-file"});
  if (!url) {
    return fail(errc::invalid_setting, url.error().message);
  }
  if (text.find_first_of("?#") != std::string::npos) {
    return fail(errc::invalid_setting, fmt::format("{} must have no query and no fragment", origin));
  }
  return text.substr(0, text.find_last_not_of('/') + 1);
}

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

/// Ends a transfer in which no byte has moved for `timeout`.
net::TransferLoop::OnTick stall_watch(const Service::OnMoved& on_moved, std::chrono::milliseconds timeout,
                                      const std::string& url) {
  return [=, last = Bytes{}, moved_at = std::chrono::steady_clock::now()](Bytes moved) mutable -> Result<> {
    const auto now = std::chrono::steady_clock::now();
    moved_at = std::exchange(last, moved) == moved ? moved_at : now;
    on_moved(moved);
    if (now - moved_at > timeout) {
      return fail(errc::service_unreachable, fmt::format("the transfer to or from {} has stalled", url));
    }
    return {};
  };
}

}  // namespace

Result<Service> Service::locate(const ServiceOptions& options) {
  const Result<std::string> url = url_from(options);
  if (!url) {
    return fail(url.error());
  }
  const Result<std::string> token = load_client_token(options.token_file, take_environment());
  if (!token) {
    return fail(token.error());
  }
  return duration_from("--request-timeout", options.request_timeout.value_or(default_request_timeout),
                       std::chrono::milliseconds{1})
      .and_then([&](std::chrono::milliseconds timeout) {
        return net::TransferLoop::create().map([&](net::TransferLoop loop) {
          return Service{{*url, *token, flag_or(options.ca_file, "TIDEPOOL_CA_FILE").value_or(""), timeout},
                         std::move(loop)};
        });
      });
}

Result<net::TransferReply> Service::send(const ServiceRequest& request) {
  const Result<net::Url> url =
      net::Url::parse(options_.url + request.target, {"the request's URL", "", longest_url});
  if (!url) {
    return fail(errc::invalid_setting, url.error().message);
  }
  net::TransferRequest transfer{.headers = request.headers,
                                .body = request.upload,
                                .sink = request.sink,
                                .body_limit = largest_reply,
                                .ca_file = options_.ca_file,
                                .timeout = request.on_moved ? std::chrono::milliseconds{} : options_.timeout,
                                .connect_timeout = connect_timeout};
  if (!options_.token.empty()) {
    transfer.headers.push_back("Authorization: Bearer " + options_.token);
  }
  if (request.body) {
    transfer.method = "POST";
    transfer.headers.emplace_back("Content-Type: application/json");
    transfer.body = net::RequestBody::of(*request.body);
  }
  transfer.method = request.method == nullptr ? transfer.method : request.method;
  Result<net::TransferReply> reply =
      loop_.run(*url, std::move(transfer), stop_,
                request.on_moved ? stall_watch(request.on_moved, options_.timeout, options_.url) : nullptr);
  if (!reply && reply.error().is(errc::cancelled)) {
    return fail(errc::interrupted, "the request was interrupted");
  }
  // A service that refuses an upload may close the connection before all of it is sent.
  if (reply && reply->code != CURLE_OK && !(request.upload && reply->status >= 400)) {
    return failure(*reply, options_.url);
  }
  return reply;
}

}  // namespace tidepool::cli
